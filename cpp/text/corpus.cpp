#include "text/corpus.hpp"

#include "text/sorted_texts.hpp"

namespace brisk::text {
namespace {

constexpr double kCyclesPerCharacter = 12;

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

}  // namespace

// For each list, the symbol of each of its texts, after a zero.
std::vector<Buffer<Symbol>> Corpus::rank(Job& job, std::span<const TextList* const> lists) {
  const SortedTexts sorted(job, lists);
  std::vector<Buffer<Symbol>> symbols;
  for (const TextList* list : lists) symbols.emplace_back(list->size() + 1)[0] = 0;
  std::vector<Index> firsts{1};
  for (const SortedTexts::Bucket& bucket : sorted.buckets()) {
    firsts.push_back(firsts.back() + bucket.distinct_texts);
  }
  units_ = Buffer<std::string_view>(firsts.back());
  units_[0] = {};
  job.for_each(std::ssize(sorted.buckets()), 60.0 * sorted.size(), [&](Index i, int worker) {
    const SortedTexts::Bucket& bucket = sorted.buckets()[i];
    char* out = arenas_[worker].take<char>(bucket.distinct_bytes + kPadding).data();
    auto symbol = static_cast<Symbol>(firsts[i] - 1);
    for (const Listed& item : bucket.items) {
      if (!item.is_repeat) {
        const std::string_view text = sorted.text_of(item);
        copy_padded(text.data(), std::ssize(text), out);
        units_[++symbol] = {out, text.size()};
        out += text.size();
      }
      symbols[item.list][item.place + 1] = symbol;
    }
  });
  return symbols;
}

Corpus::Corpus(Job& job, const Library& library, bool grams_are_units)
    : arenas_(job.threads()), documents_(std::ssize(library.documents)) {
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
  const std::vector<Buffer<Symbol>> ranks = rank(job, lists);
  for (const Block& block : blocks) size_ += std::ssize(block.symbols);
  job.for_each(library.blocks(), 3.0 * size_, [&](Index block, int) {
    const Symbol* ranked = ranks[blocks[block].worker].data();
    for (Symbol& symbol : blocks[block].symbols) symbol = ranked[symbol];
  });
}

}  // namespace brisk::text
