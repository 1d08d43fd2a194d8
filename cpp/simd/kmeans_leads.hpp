// The two nearest centres of narrow rows on the grid. The rows lie in the lanes, so that finding
// the best two takes no step across a vector.
//
// The centres are thought of as a table with a tile in each line. The best score is the best of its
// line and of its column, and the second is in another line or in another column. So a score costs
// two maxima, and only the lines' and the columns' maxima are ranked.
#pragma once

#include "simd/tables/kmeans.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

using std::int16_t;
using std::int32_t;

constexpr int kIntLanes = kLanes<int32_t>, kLeadWidth = kTileVectors * kIntLanes;
constexpr int kTileCentres = kGridTileRows;

struct BestTwo {
  Ints best = broadcast(kLowestLeadScore), second = best, place = {};

  BRISK_INLINE void take(Ints score, Ints at) {
    place = score > best ? at : place;
    second = greater(second, lesser(best, score));
    best = greater(best, score);
  }
};

struct Standings {
  BestTwo lines[kTileVectors];
  Ints columns[kTileCentres][kTileVectors];
};

// A batch by strip of rows, pair of columns and row.
using Panel = int32_t[kLeadBatch / kLeadWidth][kWidestLeadRow / 2 * kLeadWidth];

template <int Centres>
BRISK_INLINE void score_line(const LeadSearch& search, const int32_t* lanes, int32_t first,
                             Standings& standings) {
  const Index stride = search.rows.stride;
  const int16_t* centres = search.centres + first * stride;
  Ints tile[Centres][kTileVectors];
  BRISK_UNROLL
  for (int i = 0; i < Centres; ++i) {
    BRISK_UNROLL
    for (int v = 0; v < kTileVectors; ++v) tile[i][v] = broadcast(search.offsets[first + i]);
  }
  const int16_t* const end = centres + stride;
  do {
    Ints rows[kTileVectors];
    BRISK_UNROLL
    for (int v = 0; v < kTileVectors; ++v) rows[v] = load(lanes + v * kIntLanes);
    BRISK_UNROLL
    for (int i = 0; i < Centres; ++i) {
      const Ints pair = broadcast(load_as<int32_t>(centres + i * stride));
      BRISK_UNROLL
      for (int v = 0; v < kTileVectors; ++v) {
        tile[i][v] = add_pair_products(tile[i][v], pair, rows[v]);
        BRISK_KEEP_IN_REGISTER(tile[i][v]);
      }
    }
    lanes += kLeadWidth, centres += 2;
  } while (centres != end);
  BRISK_UNROLL
  for (int v = 0; v < kTileVectors; ++v) {
    Ints best = tile[0][v];
    BRISK_UNROLL
    for (int i = 0; i < Centres; ++i) {
      standings.columns[i][v] = greater(standings.columns[i][v], tile[i][v]);
      if (i > 0) best = greater(best, tile[i][v]);
    }
    standings.lines[v].take(best, broadcast(first));
  }
}

BRISK_INLINE Floats root_of(Ints squared) {
  return square_root(__builtin_convertvector(greater(squared, Ints{}), Floats));
}

BRISK_INLINE void lay_out_batch(const GridView& rows, const Index* chosen, const int32_t* labels,
                                Panel& panel, int32_t* norms, int32_t* before) {
  const auto [values, row_norms, stride] = rows;
  for (unsigned i = 0; i < kLeadBatch; i += 4) {
    const int16_t* four[4];
    BRISK_UNROLL
    for (int k = 0; k < 4; ++k) {
      four[k] = values + chosen[i + k] * stride;
      norms[i + k] = row_norms[chosen[i + k]];
      before[i + k] = labels[chosen[i + k]];
    }
    // This may read into the rows that follow.
    for (Index pair = 0; 2 * pair < stride; pair += 4) {
      transpose_square([&](int k) { return four[k] + 2 * pair; },
                       &panel[i / kLeadWidth][pair * kLeadWidth + i % kLeadWidth], kLeadWidth);
    }
  }
}

LeadFindings find_leads(const LeadSearch& search, const Index* chosen, const int32_t* labels,
                        int32_t* nearest, int32_t* leads) {
  LeadFindings found = {};
  alignas(64) Panel panel;
  alignas(64) int32_t norms[kLeadBatch], before[kLeadBatch];
  // Without labels, any numbers serve.
  lay_out_batch(search.rows, chosen, labels ? labels : search.rows.norms, panel, norms, before);
  const Index stride = search.rows.stride;
  for (Index lane = 0; lane < kLeadBatch; lane += kLeadWidth) {
    for (Index at = 0; at < stride; at += 32) {
      const Index* next = chosen + kLeadBatch + lane;
      BRISK_UNROLL
      for (int i = 0; i < kLeadWidth; ++i) {
        __builtin_prefetch(search.rows.values + at + next[i] * stride);
      }
    }
    const int32_t* lanes = panel[lane / kLeadWidth];
    Standings standings;
    for (auto& column : standings.columns) {
      for (Ints& best : column) best = broadcast(kLowestLeadScore);
    }
    int32_t first = 0;
    for (; first + 4 < search.n_centres; first += kTileCentres) {
      score_line<kTileCentres>(search, lanes, first, standings);
    }
    if (first + 2 < search.n_centres) {
      score_line<4>(search, lanes, first, standings);
    } else if (first < search.n_centres) {
      score_line<2>(search, lanes, first, standings);
    }
    BRISK_UNROLL
    for (int v = 0; v < kTileVectors; ++v) {
      BestTwo columns;
      BRISK_UNROLL
      for (int i = 0; i < kTileCentres; ++i) columns.take(standings.columns[i][v], broadcast(i));
      const Ints second = greater(columns.second, standings.lines[v].second);
      // An offset is half a norm rounded down, so a squared distance is this or one more.
      const Index at = lane + v * kIntLanes;
      const Ints norm = load(norms + at);
      const Floats lead = root_of(norm - 2 * second) - root_of(norm - 2 * columns.best + 1);
      // The lead is above -1.97, and its float32 steps err by under 0.03 in all.
      const Ints whole = __builtin_convertvector(lead + 1.97f, Ints) - (2 + search.margin);
      const Ints proven = whole & (norm < search.inside_norm);
      const Ints place = standings.lines[v].place + columns.place;
      store(leads + at, proven);
      store(nearest + at, place);
      found.undecided |= std::uint64_t{lane_bits(proven <= 0)} << at;
      found.changed |= std::uint64_t{lane_bits(place != load(before + at))} << at;
    }
  }
  found.changed = ~found.undecided & (labels ? found.changed : ~std::uint64_t{0});
  return found;
}

// For each four bits, the places of those that are set.
alignas(32) constexpr Index kSetPlaces[16][4] = {
    {},  {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
    {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
constexpr unsigned char kSetCounts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};

Index wear_leads(int32_t* leads, const int32_t* labels, const int32_t* losses, Index row, Index end,
                 Index* listed) {
  constexpr int kStep = kLanes<Index> < 4 ? kLanes<Index> : 4;
  using Rows = Vector<Index, kStep>;
  Index* out = listed;
  for (Rows first = Rows{} + row; row + kIntLanes <= end; row += kIntLanes) {
    Ints loss;
    BRISK_UNROLL
    for (int i = 0; i < kIntLanes; ++i) loss[i] = losses[labels[row + i]];
    const Ints lead = load(leads + row) - loss;
    store(leads + row, lead);
    const unsigned bits = lane_bits(lead <= 0);
    BRISK_UNROLL
    for (int at = 0; at < kIntLanes; at += 4, first += 4) {
      const unsigned four = bits >> at & 15;
      BRISK_UNROLL
      for (int i = 0; i < 4; i += kStep)
        store(out + i, first + load_as<Rows>(&kSetPlaces[four][i]));
      out += kSetCounts[four];
    }
  }
  for (; row < end; ++row) {
    if ((leads[row] -= losses[labels[row]]) <= 0) *out++ = row;
  }
  return out - listed;
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
