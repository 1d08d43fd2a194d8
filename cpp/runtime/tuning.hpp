// The numbers that trade time against time or memory, with their reasons.
//
// They are constants, and never read from the machine: those marked "orders sums" decide where rows
// are cut into blocks, and so the last bits of results. The others change no result. Sizes that a
// kernel's registers or an array's length fix, and an algorithm's estimate of its own cycles, stay
// beside that code.
#pragma once

#include <cstdint>

namespace brisk::tuning {

// ---- Memory ----

constexpr std::int64_t kCacheLineBytes = 64;
constexpr std::int64_t kHugePageBytes = 2 << 20;

// What one core has to itself, at the low end of current CPUs. The second orders sums.
constexpr std::int64_t kFirstLevelCacheBytes = 32'768;
constexpr std::int64_t kSecondLevelCacheBytes = 500'000;

// The bytes that a block may take if it is to stay in the second-level cache. A loop asks for less,
// the more else passes through the cache meanwhile.
constexpr std::int64_t cache_percent(int percent) { return kSecondLevelCacheBytes * percent / 100; }

// ---- Threads ----

// Waking a thread and waiting for it costs a good part of this.
constexpr double kCyclesWorthAThread = 4e4;
// The same for a thread that works in lockstep with others, for each step between barriers.
constexpr double kCyclesWorthATeamMember = 5e4;
// A task is long beside the cost of taking it, and short beside a thread's share. Orders sums.
constexpr double kCyclesPerTask = 4e5;

// A checkpoint reads the clock, so tight loops let this much work gather between two.
constexpr std::int64_t kCyclesPerCheckpoint = 1'000'000;
// Polling takes the GIL from other Python threads, but Ctrl-C must still feel immediate.
constexpr int kMillisecondsPerPoll = 50;

// ---- Products and sums over rows; all order sums ----

// Deep enough to hide a tile's set-up, and shallow enough for a panel to stay in the cache.
constexpr std::int64_t kProductDepth = 256;
// Each part of a pass has sums of its own, which take memory and must be added up afterwards.
constexpr std::int64_t kMostParts = 64;
constexpr std::int64_t kMostPartialSums = 4'000'000;

// ---- Neighbours ----

// The share of a search's cost that may go on trying an index that then turns out useless.
constexpr double kTrialShare = 0.06;
// A trial needs only tell costs apart that differ severalfold.
constexpr std::int64_t kTrialQueries = 16;
// A block of queries holds at most this many of their values, and of their neighbours.
constexpr std::int64_t kMostQueryValues = 1 << 19;
constexpr std::int64_t kMostBlockNeighbors = 1 << 19;
// Up to this many neighbours, keeping them sorted by insertion beats selecting now and then.
constexpr std::int64_t kMostSortedNeighbors = 64;

// ---- k-means ----

// A bound for every row and centre pays only where reading it is much cheaper than the product
// that it saves, and where there are enough centres to rule out.
constexpr std::int64_t kLeastColsForCentreBounds = 96;
constexpr std::int64_t kLeastCentresForCentreBounds = 8;
// Those bounds may take the greater of this share of the input's memory and these bytes.
constexpr double kCentreBoundsShare = 0.75;
constexpr double kCentreBoundsBytes = 64e6;

// ---- Trees ----

// A smaller branch is not worth a grower of its own.
constexpr std::int64_t kLeastBranchRows = 32;
// Bounds the copy of its columns that a branch makes in order to read them side by side.
constexpr std::int64_t kMostCopiedRanks = 2'000'000;
// A boosted tree's leaves keep their histograms, to save filling one child's, while these take less
// than this or than the bins themselves.
constexpr std::int64_t kHistogramBytes = 24 << 20;
// With fewer rows, adding up the threads' histograms costs more than sharing the rows saves.
constexpr std::int64_t kRowsWorthAHistogram = 2048;

}  // namespace brisk::tuning
