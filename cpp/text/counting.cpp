#include "text/counting.hpp"

#include <numeric>

namespace brisk::text {

constexpr double kCyclesPerCharacter = 20;

// Sorts the n-grams of a whole block at once: a sort for each short row would mispredict too often.
struct alignas(64) Counts::Counter {
  Cutter cutter;
  Pile<std::uint64_t> found;  // the row, the column and the sign
  Buffer<std::uint64_t> scratch;
  Pile<Entry> entries;

  Counter(const Rules& rules, Job& job) : cutter(rules, job) {}

  std::span<Entry> count(std::span<const Document> documents, const Columns& columns,
                         Index* lengths) {
    const int column_bits = bits_of(std::max<Index>(columns.size - 1, 0));
    found.size = entries.size = 0;
    for (std::uint64_t row = 0; row < documents.size(); ++row) {
      cutter.cut(documents[row]);
      cutter.each_gram([&](Texts texts) {
        Columns::Code codes[kBatch];
        columns.find(texts, codes);
        std::uint64_t* out = found.room(kBatch);
        for (std::size_t i = 0; i < texts.size(); ++i) {
          *out = row << (column_bits + 1) | codes[i];
          out += codes[i] != Columns::kNone;
        }
        found.size = out - found.data();
      });
    }
    const auto cell_of = [](std::uint64_t item) { return item >> 1; };
    const int bits = column_bits + bits_of(std::ssize(documents) - 1);
    sort_by(found.items(), bits, cell_of, scratch, cutter.pacer());

    Entry* out = entries.room(found.size);
    const std::uint64_t mask = (std::uint64_t{1} << column_bits) - 1;
    std::uint64_t previous = UINT64_MAX;
    Index size = 0, sum = 0;
    for (const std::uint64_t item : found.items()) {
      const bool is_same = cell_of(item) == previous;
      previous = cell_of(item);
      size += !is_same;
      lengths[previous >> column_bits] += !is_same;
      sum = sum * is_same + 1 - 2 * static_cast<Index>(item & 1);
      out[size - 1] = {static_cast<std::int32_t>(previous & mask), static_cast<std::int32_t>(sum)};
    }
    entries.size = size;
    return entries.items();
  }
};

Counts::Counts(Job& job, const Library& library, const Columns& columns)
    : arenas_(job.threads()),
      blocks_(library.blocks()),
      bounds_(library.bounds),
      starts_(library.documents.size() + 1) {
  std::vector<std::unique_ptr<Counter>> counters(job.threads());
  const double cycles = library.characters * kCyclesPerCharacter;
  job.for_each(library.blocks(), cycles, [&](Index block, int worker) {
    if (!counters[worker]) counters[worker] = std::make_unique<Counter>(library.rules, job);
    const Index first = bounds_[block];
    const auto documents = library.documents.subspan(first, bounds_[block + 1] - first);
    const auto entries = counters[worker]->count(documents, columns, &starts_[first + 1]);
    blocks_[block] = arenas_[worker].keep(entries);
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

void Counts::write(Job& job, const Output& output) const {
  std::copy(starts_.begin(), starts_.end(), output.starts);
  const auto write_values = [&]<class T>(T* values) {
    job.for_each(std::ssize(blocks_), 3.0 * entries(), [&](Index block, int) {
      Index to = starts_[bounds_[block]];
      for (const Entry& entry : blocks_[block]) {
        output.columns[to] = entry.column;
        values[to++] = static_cast<T>(output.is_binary ? 1 : entry.count);
      }
    });
  };
  std::visit(write_values, output.values);
}

}  // namespace brisk::text
