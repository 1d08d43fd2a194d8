#include "text/learning.hpp"

#include <numeric>

namespace brisk::text {
namespace {

// A shelf's places, and a band's entries, should stay in the second-level cache. There is a count
// for each pair of the two, which bounds their numbers.
constexpr Index kPlacesPerShelf = 8'000, kMostShelves = 512;
constexpr Index kEntriesPerBand = 32'000, kMostBands = 1024;

struct Place {
  std::uint32_t document, offset;
  std::uint32_t ahead;  // as many of the next symbols as fit, which saves fetching each
};

// The lengths of n-grams, in symbols, and how symbols are packed.
struct Shape {
  Index shortest, longest;
  int bits, packed;

  std::uint32_t pack(const Symbol* symbols) const {
    std::uint32_t ahead = symbols[0];
    for (int i = 1; i < packed; ++i) ahead |= symbols[i] << i * bits;
    return ahead;
  }
};

// All places, by their symbol and then in the order of the corpus.
struct Places {
  Buffer<Place> all;
  Buffer<Index> bounds;

  Places(Job& job, const Corpus& corpus, const Shape& shape) {
    const Index n_symbols = corpus.n_symbols();
    const Index parts = std::clamp<Index>(corpus.size() / n_symbols, 1, job.threads());
    std::vector<Index> firsts(parts + 1, corpus.documents());
    for (Index i = 0, part = 0, seen = 0; i < corpus.documents() && part < parts; ++i) {
      if (seen * parts >= part * corpus.size()) firsts[part++] = i;
      seen += std::ssize(corpus.document(i));
    }
    Buffer<Index> next(parts * n_symbols);
    job.for_ranges(next.size(), items_per_task(4), 4, [&](Index begin, Index end, int) {
      std::fill(next.data() + begin, next.data() + end, 0);
    });
    const auto each_place = [&](const auto& visit) {
      job.for_each(parts, 10.0 * corpus.size(), [&](Index part, int) {
        Index* own = &next[part * n_symbols];
        Pacer pacer(job);
        for (auto i = static_cast<std::uint32_t>(firsts[part]); i < firsts[part + 1]; ++i) {
          const std::span<const Symbol> symbols = corpus.document(i);
          for (std::uint32_t at = 0; at < symbols.size(); ++at, pacer.step()) {
            if (symbols[at]) visit(own[symbols[at]], i, at, &symbols[at] + 1);
          }
        }
      });
    };
    each_place([](Index& count, auto...) { ++count; });
    const auto each_symbol = [&](const auto& visit) {
      job.for_ranges(n_symbols, 4096, 4.0 * parts, [&](Index symbol, Index end, int) {
        for (; symbol < end; ++symbol) visit(symbol);
      });
    };
    bounds = Buffer<Index>(n_symbols + 1);
    each_symbol([&](Index symbol) {
      Index count = 0;
      for (Index part = 0; part < parts; ++part) count += next[part * n_symbols + symbol];
      bounds[symbol + 1] = count;
    });
    bounds[0] = 0;
    std::partial_sum(bounds.data(), bounds.data() + bounds.size(), bounds.data());
    each_symbol([&](Index symbol) {
      for (Index part = 0, start = bounds[symbol]; part < parts; ++part) {
        const Index count = std::exchange(next[part * n_symbols + symbol], start);
        start += count;
      }
    });
    all = Buffer<Place>(bounds[n_symbols]);
    each_place([&, out = all.data()](Index& to, auto document, auto offset, const Symbol* rest) {
      out[to++] = {document, offset, shape.pack(rest)};
    });
  }

  std::span<Place> of(Index symbol) {
    return {all.data() + bounds[symbol], all.data() + bounds[symbol + 1]};
  }
};

// One thread's walk from first symbols to all the n-grams that start with them.
class alignas(64) Walker {
 public:
  Walker(Job& job, const Corpus& corpus, const Rules& rules, const Shape& shape,
         const Wishes& wishes)
      : corpus_(corpus), rules_(rules), shape_(shape), wishes_(wishes), pacer_(job) {}

  void walk(Symbol first, std::span<Place> places) {
    if (std::ssize(places) < wishes_.least_documents) return;
    pending_.push_back({places, first, 1, 0});
    while (!pending_.empty()) {
      const Group group = pending_.back();
      pending_.pop_back();
      pacer_.step(std::ssize(group.places));
      spell(group);
      const bool is_whole_word = rules_.unit == Unit::kCharacterInWord && group.length > 1 &&
                                 text_.data()[0] == ' ' && text_.data()[text_.size - 1] == ' ';
      if ((group.length >= shape_.shortest || is_whole_word) && !record(group)) continue;
      if (group.length < shape_.longest) divide(group);
    }
  }

  // Moves what was found since the last call into the arena.
  Shelf shelve(Arena& arena, Index bands, int band_bits) {
    Shelf shelf{arena.keep(terms_.items()), arena.keep(bytes_.items()),
                arena.take<Posting>(postings_.size), arena.take<Index>(bands)};
    Index* next = shelf.band_ends.data();
    std::fill_n(next, bands, 0);
    for (const Posting& posting : postings_.items()) ++next[posting.document >> band_bits];
    std::exclusive_scan(next, next + bands, next, Index{0});
    for (const Posting& posting : postings_.items()) {
      shelf.postings[next[posting.document >> band_bits]++] = posting;
      pacer_.step();
    }
    terms_.size = bytes_.size = postings_.size = 0;
    return shelf;
  }

 private:
  struct Group {
    std::span<Place> places;
    Symbol last;
    std::uint32_t length;
    Index prefix_bytes;
  };

  // The walk is depth first, so the text of the group's parent is still there.
  void spell(const Group& group) {
    const std::string_view unit = corpus_.unit(group.last);
    text_.size = group.prefix_bytes;
    if (group.length > 1 && rules_.gap()) text_.push(' ');
    copy_padded(unit.data(), std::ssize(unit), text_.room(std::ssize(unit) + kPadding));
    text_.size += std::ssize(unit);
  }

  // Returns whether the group is in enough documents.
  bool record(const Group& group) {
    Posting* out = postings_.room(std::ssize(group.places));
    const auto term = static_cast<std::uint32_t>(terms_.size);
    std::uint32_t documents = 0, count = 0, previous = UINT32_MAX;
    for (const Place& place : group.places) {
      const bool is_same = place.document == previous;
      documents += !is_same;
      count = count * is_same + 1;
      out[documents - 1] = {previous = place.document, term, count};
    }
    if (documents < wishes_.least_documents) return false;
    if (documents > wishes_.most_documents) return true;
    if (wishes_.matrix) postings_.size += documents;
    copy_padded(text_.data(), text_.size, bytes_.room(text_.size + kPadding));
    bytes_.size += text_.size;
    const Place& first = group.places[0];
    terms_.push({first.document, first.offset, group.length, documents, std::ssize(group.places),
                 bytes_.size});
    return true;
  }

  void divide(const Group& group) {
    const std::span<Place> places = group.places;
    const int shift = (group.length - 1) % shape_.packed * shape_.bits;
    if (shift == 0 && group.length > 1) {
      for (Place& place : places) {
        place.ahead = shape_.pack(&corpus_.document(place.document)[place.offset + group.length]);
        pacer_.step();
      }
    }
    const Symbol mask = (Symbol{1} << shape_.bits) - 1;
    const auto next = [=](const Place& place) { return place.ahead >> shift & mask; };
    sort_by(places, shape_.bits, next, scratch_, pacer_);
    for (Index end = std::ssize(places), begin; end > 0 && next(places[end - 1]); end = begin) {
      const Symbol symbol = next(places[end - 1]);
      for (begin = end - 1; begin > 0 && next(places[begin - 1]) == symbol;) --begin;
      if (end - begin < wishes_.least_documents) continue;
      pending_.push_back(
          {places.subspan(begin, end - begin), symbol, group.length + 1, text_.size});
    }
  }

  const Corpus& corpus_;
  const Rules& rules_;
  const Shape shape_;
  const Wishes wishes_;
  Pacer pacer_;
  std::vector<Group> pending_;
  Buffer<Place> scratch_;
  Pile<char> text_, bytes_;
  Pile<Term> terms_;
  Pile<Posting> postings_;
};

}  // namespace

LearnedTerms::LearnedTerms(Job& job, const Library& library, const Wishes& wishes)
    : wishes_(wishes), documents_(std::ssize(library.documents)), arenas_(job.threads()) {
  wishes_.least_documents = std::max<Index>(wishes.least_documents, 1);
  const Rules& rules = library.rules;
  const bool grams_are_units = wishes.has_odd_tokens && rules.longest > 1;
  const Corpus corpus(job, library, grams_are_units);
  has_grams_ = corpus.has_grams();
  Shape shape{grams_are_units ? 1 : rules.shortest, grams_are_units ? 1 : rules.longest,
              bits_of(corpus.n_symbols()), 0};
  shape.packed = static_cast<int>(std::clamp<Index>(shape.longest - 1, 1, 32 / shape.bits));

  const Index entries = corpus.size() * std::min<Index>(shape.longest - shape.shortest + 1, 8);
  band_bits_ = bits_of(documents_ / std::clamp<Index>(entries / kEntriesPerBand, 1, kMostBands));
  bands_ = (documents_ >> band_bits_) + 1;

  {
    Places places(job, corpus, shape);
    const Index per_shelf = std::max(kPlacesPerShelf, places.all.size() / kMostShelves);
    std::vector<Symbol> firsts{1};
    for (Symbol end = 2; end <= corpus.n_symbols(); ++end) {
      const bool is_full = places.bounds[end] - places.bounds[firsts.back()] >= per_shelf;
      if (is_full || end == corpus.n_symbols()) firsts.push_back(end);
    }
    shelves_.resize(firsts.size() - 1);
    std::vector<std::unique_ptr<Walker>> walkers(job.threads());
    // One common word can be a good part of a thread's share, so the fullest shelves go first.
    std::vector<Index> order(shelves_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](Index shelf) {
      return places.bounds[firsts[shelf + 1]] - places.bounds[firsts[shelf]];
    });
    job.for_each(std::ssize(shelves_), 30.0 * entries, [&](Index task, int worker) {
      const Index shelf = order[task];
      std::unique_ptr<Walker>& walker = walkers[worker];
      if (!walker) walker = std::make_unique<Walker>(job, corpus, rules, shape, wishes_);
      for (Symbol s = firsts[shelf]; s < firsts[shelf + 1]; ++s) walker->walk(s, places.of(s));
      shelves_[shelf] = walker->shelve(arenas_[worker], bands_, band_bits_);
    });
  }
  for (Shelf& shelf : shelves_) {
    shelf.first_term = size_;
    size_ += std::ssize(shelf.terms);
  }
  require(size_ <= INT32_MAX, "there are more than 2**31 distinct terms");
  if (wishes.appearance) rank_by_appearance(job, corpus);
}

}  // namespace brisk::text
