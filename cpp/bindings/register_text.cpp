#include <numeric>

#include "bindings/documents.hpp"
#include "bindings/rows.hpp"
#include "text/counting.hpp"
#include "text/learning.hpp"
#include "text/weighting.hpp"

namespace brisk::bindings {
namespace {

using namespace text;
using Bytes = Array<std::uint8_t>;

TextList text_list(const Bytes& bytes, const Array<Index>& ends) {
  return {std::span(reinterpret_cast<const char*>(bytes.data()), bytes.size()),
          std::span(ends.data(), ends.size())};
}

py::tuple pack_terms(const py::tuple& terms) {
  Pile<char> bytes;
  bytes.room(1);
  std::vector<Index> ends;
  for (const py::handle term : terms) {
    append_utf8(view_of_str(term), bytes);
    ends.push_back(bytes.size);
  }
  return py::make_tuple(Bytes(bytes.size, reinterpret_cast<const std::uint8_t*>(bytes.data())),
                        to_array(ends));
}

py::list unpack_terms(const Bytes& bytes, const Array<Index>& ends,
                      const std::optional<Array<Index>>& order) {
  const TextList terms = text_list(bytes, ends);
  const Index* places = items(order, terms.size());
  py::list strings;
  for (Index i = 0; i < terms.size(); ++i) {
    check_signals_at(i);
    const Index place = places ? places[i] : i;
    require(place >= 0 && place < terms.size(), "there is no such term");
    strings.append(str_from(terms[place]));
  }
  return strings;
}

std::shared_ptr<Alphabet> make_alphabet(const py::function& describe, bool lowers) {
  const auto ask = [describe](std::uint32_t first, std::uint32_t end) {
    Alphabet::Spellings spellings;
    using Described = std::tuple<std::uint32_t, bool, bool, bool>;
    for (std::uint32_t code = first; code < end; ++code) {
      std::vector<Letter>& letters = spellings.emplace_back();
      for (const auto& [point, in_word, is_space, continues] :
           describe(code).cast<std::vector<Described>>()) {
        require(point < 0x110000, "expected a code point");
        letters.push_back(point | in_word * kInWord | is_space * kSpace |
                          continues * kContinuesWord);
      }
    }
    return spellings;
  };
  return std::make_shared<Alphabet>(ask, lowers);
}

Rules make_rules(std::shared_ptr<Alphabet> alphabet, const std::string& unit, Index shortest_word,
                 const Bytes& stop_bytes, const Array<Index>& stop_ends, Index shortest,
                 Index longest) {
  require(alphabet && shortest >= 1 && shortest <= longest, "expected a range of n-grams");
  Job job(1);
  Pacer pacer(job);
  const TextList stop_words = text_list(stop_bytes, stop_ends);
  return {
      alphabet,      choose<Unit>(unit, {"word", "char", "char_wb"}),
      shortest_word, stop_words.size() ? std::make_shared<TermTable>(stop_words, pacer) : nullptr,
      shortest,      longest};
}

// Null if there is none, or with an error set.
py::object item_of(const py::dict& dict, const py::object& key) {
#ifdef Py_GIL_DISABLED  // Another thread could free a borrowed item.
  PyObject* item = nullptr;
  PyDict_GetItemRef(dict.ptr(), key.ptr(), &item);
  return py::reinterpret_steal<py::object>(item);
#else
  return py::reinterpret_borrow<py::object>(PyDict_GetItemWithError(dict.ptr(), key.ptr()));
#endif
}

// Asks a dict for each n-gram, which is quicker than indexing it where there are few.
class DictColumns : public Columns {
 public:
  explicit DictColumns(const py::dict& columns) : Columns(columns.size()), columns_(columns) {}

  bool takes_threads() const override { return false; }

  void find(Texts texts, Code* codes) const override {
    with_gil([&] {
      for (const std::string_view text : texts) *codes++ = code_of(text);
    });
  }

 private:
  Code code_of(std::string_view text) const {
    if (text == "\xff") return kNone;
    const py::object found = item_of(columns_, str_from(text));
    const Index column = found ? PyNumber_AsSsize_t(found.ptr(), nullptr) : 0;
    if (PyErr_Occurred()) throw py::error_already_set();
    require(!found || (column >= 0 && column < size), "a term's column is out of range");
    return found ? static_cast<Code>(2 * column) : kNone;
  }

  py::dict columns_;
};

// (values, columns, starts), which write(job, output) fills.
py::tuple matrix_of(Index rows, Index entries, const py::dtype& dtype, bool is_binary, int threads,
                    Callback<Job&, const Output&> write) {
  py::array values(dtype, entries);
  Array<std::int32_t> columns(entries);
  Array<Index> starts(rows + 1);
  Output output{starts.mutable_data(), columns.mutable_data(), {}, is_binary};
  const auto take = [&]<class T>(T) {
    if (!Array<T>::check_(values)) return false;
    output.values = static_cast<T*>(values.mutable_data());
    return true;
  };
  require(take(double{}) || take(std::int64_t{}) || take(float{}) || take(std::int32_t{}),
          "expected integers or floats of 32 or 64 bits");
  run_job(threads, [&](Job& job) { write(job, output); });
  return py::make_tuple(values, columns, starts);
}

py::tuple count(const HeldDocuments& documents, const Columns& columns, const py::dtype& dtype,
                bool is_binary, int threads) {
  std::optional<Counts> counts;
  run_job(columns.takes_threads() ? threads : 1,
          [&](Job& job) { counts.emplace(job, documents.library(), columns); });
  return matrix_of(documents.size(), counts->entries(), dtype, is_binary, threads,
                   [&](Job& job, const Output& output) { counts->write(job, output); });
}

std::unique_ptr<LearnedTerms> learn(const HeldDocuments& documents, Index least, Index most,
                                    bool matrix, bool appearance, int threads) {
  std::unique_ptr<LearnedTerms> learned;
  const Wishes wishes{least, most, matrix, appearance, documents.has_odd_tokens};
  run_job(threads, [&](Job& job) {
    learned = std::make_unique<LearnedTerms>(job, documents.library(), wishes);
  });
  return learned;
}

// Calls visit(shelf, its number) for each, from any thread.
void each_shelf(const LearnedTerms& learned, int threads, Callback<const Shelf&, Index> visit) {
  run_job(threads, [&](Job& job) {
    job.for_each(std::ssize(learned.shelves()), 10.0 * learned.size(),
                 [&](Index number, int) { visit(learned.shelves()[number], number); });
  });
}

py::tuple frequencies(const LearnedTerms& learned, int threads) {
  Array<Index> documents(learned.size()), totals(learned.size());
  Index *to_documents = documents.mutable_data(), *to_totals = totals.mutable_data();
  each_shelf(learned, threads, [&](const Shelf& shelf, Index) {
    std::ranges::transform(shelf.terms, to_documents + shelf.first_term, &Term::documents);
    std::ranges::transform(shelf.terms, to_totals + shelf.first_term, &Term::total);
  });
  return py::make_tuple(documents, totals);
}

struct Amount {
  Index terms = 0, bytes = 0, entries = 0;
};

// How much is kept of the shelves before each, and last of all of them.
std::vector<Amount> kept_before(const LearnedTerms& learned, const bool* kept, int threads) {
  std::vector<Amount> amounts(learned.shelves().size() + 1);
  each_shelf(learned, threads, [&](const Shelf& shelf, Index number) {
    Amount own;
    for (Index i = 0; i < std::ssize(shelf.terms); ++i) {
      if (!kept[shelf.first_term + i]) continue;
      ++own.terms, own.bytes += std::ssize(shelf.text(i)), own.entries += shelf.terms[i].documents;
    }
    amounts[number + 1] = own;
  });
  std::partial_sum(amounts.begin(), amounts.end(), amounts.begin(), [](Amount a, Amount b) {
    return Amount{a.terms + b.terms, a.bytes + b.bytes, a.entries + b.entries};
  });
  return amounts;
}

py::tuple packed(const LearnedTerms& learned, const Array<bool>& given, int threads) {
  const bool* kept = items(given, learned.size());
  const std::vector<Amount> before = kept_before(learned, kept, threads);
  Bytes bytes(before.back().bytes);
  Array<Index> ends(before.back().terms);
  char* const first = reinterpret_cast<char*>(bytes.mutable_data());
  Index* const first_end = ends.mutable_data();
  each_shelf(learned, threads, [&](const Shelf& shelf, Index number) {
    char* out = first + before[number].bytes;
    Index* end = first_end + before[number].terms;
    for (Index i = 0; i < std::ssize(shelf.terms); ++i) {
      if (!kept[shelf.first_term + i]) continue;
      out = std::ranges::copy(shelf.text(i), out).out;
      *end++ = out - first;
    }
  });
  return py::make_tuple(bytes, ends);
}

py::tuple learned_matrix(const LearnedTerms& learned, const Array<bool>& given,
                         const py::dtype& dtype, bool is_binary, int threads) {
  require(learned.wishes().matrix, "the counts were not kept");
  const bool* kept = items(given, learned.size());
  Buffer<std::int32_t> columns(learned.size());
  const std::vector<Amount> before = kept_before(learned, kept, threads);
  each_shelf(learned, threads, [&](const Shelf& shelf, Index number) {
    auto next = static_cast<std::int32_t>(before[number].terms);
    for (Index i = 0, term = shelf.first_term; i < std::ssize(shelf.terms); ++i, ++term) {
      columns[term] = kept[term] ? next++ : -1;
    }
  });
  return matrix_of(learned.documents(), before.back().entries, dtype, is_binary, threads,
                   [&](Job& job, const Output& out) { learned.write(job, columns.data(), out); });
}

Array<Index> count_columns(const Array<std::int32_t>& columns, Index n_columns) {
  Array<Index> counts(n_columns);
  Index* const out = counts.mutable_data();
  std::fill_n(out, n_columns, 0);
  for (const std::int32_t column : std::span(columns.data(), columns.size())) {
    require(column >= 0 && column < n_columns, "a column is out of range");
    ++out[column];
  }
  return counts;
}

// HeldRows would check every entry on one thread, so it only vouches for indices that must narrow.
void weigh_entries(const py::object& X, const std::optional<Array<double>>& weights,
                   const std::string& norm, py::array out, int threads) {
  require(py::str(py::getattr(X, "format", py::none())).equal(py::str("csr")),
          "expected a CSR matrix");
  if (!Array<std::int32_t>::check_(X.attr("indices"))) HeldRows{X, HeldRows::kInAnyOrder};
  const auto [n_rows, n_cols] = field<std::pair<Index, Index>>(X, "shape");
  const auto starts = field<Array<Index>>(X, "indptr");
  const py::array_t<std::int32_t, py::array::c_style | py::array::forcecast> columns(
      py::object(X.attr("indices")));
  const auto values = py::array::ensure(
      X.attr("data"), py::array::c_style | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_});
  require(values && n_rows >= 0 && starts.size() == n_rows + 1 && columns.size() == values.size(),
          "the sparse matrix is damaged: its arrays differ in length");
  const bool is_double = Array<double>::check_(values);
  require(is_double || Array<float>::check_(values), "expected float32 or float64 entries");
  const bool is_alike = is_double ? Array<double>::check_(out) : Array<float>::check_(out);
  require(is_alike && out.size() >= values.size(), "expected room for entries");
  const SparseMatrix rows{
      starts.data(), columns.data(), {values.data(), 1, values.size(), is_double}, n_rows, n_cols};
  const double* factors = items(weights, n_cols);
  const auto chosen = choose<Norm>(norm, {"", "l1", "l2"});
  void* weighted = out.mutable_data();
  run_job(threads, [&](Job& job) { weigh_rows(job, rows, factors, chosen, weighted); });
}

}  // namespace

void register_text(py::module_& module) {
  module.def("pack_terms", pack_terms);
  module.def("unpack_terms", unpack_terms);
  module.def("count_columns", count_columns);
  module.def("weigh_entries", weigh_entries);
  py::class_<Alphabet, std::shared_ptr<Alphabet>>(module, "Alphabet").def(py::init(&make_alphabet));
  py::class_<Rules>(module, "CuttingRules").def(py::init(&make_rules));

  py::class_<Columns>(module, "TermColumns").def_readonly("size", &Columns::size);
  py::class_<Hasher, Columns>(module, "HashedColumns").def(py::init<Index, bool>());
  py::class_<DictColumns, Columns>(module, "DictColumns").def(py::init<py::dict>());
  py::class_<Lexicon, Columns>(module, "Lexicon")
      .def(py::init([](const Bytes& bytes, const Array<Index>& ends,
                       const std::optional<std::vector<Index>>& columns) {
        const TextList terms = text_list(bytes, ends);
        const auto given = columns ? std::span(*columns) : std::span<const Index>();
        std::unique_ptr<Lexicon> lexicon;
        run_job(1, [&](Job& job) { lexicon = std::make_unique<Lexicon>(job, terms, given); });
        return lexicon;
      }));

  py::class_<HeldDocuments>(module, "Documents")
      .def(py::init<const Rules&, const py::tuple&>())
      .def(py::init<const Rules&, const py::iterable&, bool>())
      .def("__len__", &HeldDocuments::size)
      .def("n_characters", [](const HeldDocuments& self) { return self.library().characters; })
      .def_readonly("has_surrogate", &HeldDocuments::has_surrogate)
      .def_readonly("has_other_objects", &HeldDocuments::has_other_objects)
      .def("count", count)
      .def("learn", learn);

  py::class_<LearnedTerms>(module, "LearnedTerms")
      .def_property_readonly("has_grams", &LearnedTerms::has_grams)
      .def("appearance", [](const LearnedTerms& self) { return to_array(self.appearance()); })
      .def("frequencies", frequencies)
      .def("packed", packed)
      .def("matrix", learned_matrix);
}

}  // namespace brisk::bindings
