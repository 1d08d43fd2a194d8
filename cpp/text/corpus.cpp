#include "text/corpus.hpp"

namespace brisk::text {
namespace {

constexpr double kCyclesPerCharacter = 12;
// Texts are sorted in pieces that stay in the cache, and then merged.
constexpr Index kTextsPerPiece = 16'384;
constexpr char kNothing[kPadding] = {};

// Each thread numbers the units that it meets in its own way.
struct alignas(64) Reader {
  Cutter cutter;
  TermTable table;
  Pile<Symbol> symbols;
  Pile<std::int32_t> numbers;
  std::vector<Index> ends;
  bool has_grams = false;

  Reader(const Rules& rules, Job& job) : cutter(rules, job) {}

  void read(const Document& document, bool grams_are_units) {
    cutter.cut(document);
    numbers.size = 0;
    const auto number = [&](Texts texts) {
      table.add(texts, numbers.room(kBatch));
      numbers.size += std::ssize(texts);
    };
    grams_are_units ? cutter.each_gram(number) : cutter.each_unit(number);
    require(numbers.size + cutter.runs() <= INT32_MAX, "a document has more than 2**31 tokens");
    Symbol* out = symbols.room(numbers.size + cutter.runs());
    const std::int32_t* next = numbers.data();
    for (Index run = 0; run < cutter.runs(); ++run) {
      const Index count = grams_are_units ? numbers.size : cutter.units(run);
      for (Index i = 0; i < count; ++i) *out++ = *next++ + 1;
      *out++ = 0;
      has_grams |= cutter.units(run) >= cutter.shortest(run);
    }
    ends.push_back(symbols.size = out - symbols.data());
  }
};

struct Listed {
  std::uint64_t prefix;  // the first eight bytes, as a number that sorts like them
  std::int32_t list, place;
};

std::uint64_t prefix_of(std::string_view text) {
  const std::uint64_t bytes = __builtin_bswap64(load<std::uint64_t>(text.data()));
  return text.size() >= 8 ? bytes : bytes & ~(~std::uint64_t{0} >> 8 * text.size());
}

template <class IsBefore>
void sort_listed(Job& job, Buffer<Listed>& items, const IsBefore& is_before) {
  const Index count = items.size();
  job.for_ranges(count, kTextsPerPiece, 200, [&](Index begin, Index end, int) {
    Listed *first = &items[begin], *const last = first + (end - begin);
    const auto leading = [](const Listed& item) { return item.prefix >> 20; };
    Buffer<Listed> scratch;
    Pacer pacer(job);
    sort_by(std::span(first, last), 44, leading, scratch, pacer);
    for (Listed* next = first; first != last; first = next) {
      while (next != last && leading(*next) == leading(*first)) ++next;
      std::sort(first, next, is_before);
    }
  });
  Buffer<Listed> merged(count > kTextsPerPiece ? count : 0);
  for (Index sorted = kTextsPerPiece; sorted < count; sorted *= 2) {
    job.for_ranges(count, 2 * sorted, 20, [&](Index begin, Index end, int) {
      const Listed *all = items.data(), *middle = all + std::min(begin + sorted, end);
      std::merge(all + begin, middle, middle, all + end, &merged[begin], is_before);
    });
    std::swap(items, merged);
  }
}

}  // namespace

// For each list, the symbol of each of its texts, after a zero.
std::vector<std::vector<Symbol>> Corpus::rank(Job& job, std::span<const TextList* const> lists) {
  std::vector<std::vector<Symbol>> symbols;
  Index count = 0;
  for (const TextList* list : lists) {
    symbols.emplace_back(list->size() + 1);
    count += list->size();
  }
  require(count < INT32_MAX, "there are more than 2**31 distinct terms");
  Buffer<Listed> items(count);
  Listed* out = items.data();
  for (std::int32_t list = 0; list < std::ssize(lists); ++list) {
    for (std::int32_t place = 0; place < lists[list]->size(); ++place) {
      *out++ = {prefix_of((*lists[list])[place]), list, place};
    }
  }
  const auto text_of = [&](const Listed& item) { return (*lists[item.list])[item.place]; };
  const auto is_before = [&](const Listed& a, const Listed& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : text_of(a) < text_of(b);
  };
  sort_listed(job, items, is_before);
  units_.push({kNothing, 0});
  Pacer pacer(job);
  for (Index i = 0; i < count; ++i, pacer.step()) {
    if (i == 0 || is_before(items[i - 1], items[i])) units_.push(text_of(items[i]));
    symbols[items[i].list][items[i].place + 1] = static_cast<Symbol>(units_.size() - 1);
  }
  return symbols;
}

Corpus::Corpus(Job& job, const Library& library, bool grams_are_units)
    : arenas_(job.threads()), documents_(library.documents.size()) {
  std::vector<std::unique_ptr<Reader>> readers(job.threads());
  struct Block {
    std::span<Symbol> symbols;
    int worker;
  };
  std::vector<Block> blocks(library.blocks());
  const double cycles = library.characters * kCyclesPerCharacter;
  job.for_each(library.blocks(), cycles, [&](Index block, int worker) {
    if (!readers[worker]) readers[worker] = std::make_unique<Reader>(library.rules, job);
    Reader& reader = *readers[worker];
    const Index first = library.bounds[block], count = library.bounds[block + 1] - first;
    reader.symbols.size = 0;
    reader.ends.assign(1, 0);
    for (Index i = 0; i < count; ++i) reader.read(library.documents[first + i], grams_are_units);
    std::fill_n(reader.symbols.room(kSlack), kSlack, 0);
    reader.symbols.size += kSlack;
    const std::span<Symbol> kept = arenas_[worker].keep(reader.symbols.items());
    for (Index i = 0; i < count; ++i) {
      documents_[first + i] = kept.subspan(reader.ends[i], reader.ends[i + 1] - reader.ends[i]);
    }
    blocks[block] = {kept.first(reader.ends.back()), worker};
  });

  const TextList none;
  std::vector<const TextList*> lists;
  for (const auto& reader : readers) {
    lists.push_back(reader ? &reader->table.texts() : &none);
    has_grams_ |= reader && reader->has_grams;
  }
  const std::vector<std::vector<Symbol>> ranks = rank(job, lists);
  for (const Block& block : blocks) size_ += std::ssize(block.symbols);
  job.for_each(library.blocks(), 3.0 * size_, [&](Index block, int) {
    const Symbol* ranked = ranks[blocks[block].worker].data();
    for (Symbol& symbol : blocks[block].symbols) symbol = ranked[symbol];
  });
}

}  // namespace brisk::text
