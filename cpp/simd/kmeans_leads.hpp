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

// A pair of columns of all rows of a batch.
using PairLanes = int32_t[kLeadBatch];

template <int Centres>
BRISK_INLINE void score_line(const LeadSearch& search, const PairLanes* panel, Index lane,
                             int32_t first, Standings& standings) {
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
    for (int v = 0; v < kTileVectors; ++v) rows[v] = load(*panel + lane + v * kIntLanes);
    BRISK_UNROLL
    for (int i = 0; i < Centres; ++i) {
      const Ints pair = broadcast(load_as<int32_t>(centres + i * stride));
      BRISK_UNROLL
      for (int v = 0; v < kTileVectors; ++v) {
        tile[i][v] = add_pair_products(tile[i][v], pair, rows[v]);
        BRISK_KEEP_IN_REGISTER(tile[i][v]);
      }
    }
    ++panel, centres += 2;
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

BRISK_INLINE void lay_out_batch(const GridView& rows, const Index* chosen, PairLanes* panel,
                                int32_t* norms) {
  const auto [values, row_norms, stride] = rows;
  for (Index i = 0; i < kLeadBatch; i += 4) {
    const int16_t* four[4];
    BRISK_UNROLL
    for (int k = 0; k < 4; ++k) {
      four[k] = values + chosen[i + k] * stride;
      norms[i + k] = row_norms[chosen[i + k]];
    }
    // This may read into the rows that follow.
    for (Index pair = 0; 2 * pair < stride; pair += 4) {
      transpose_square([&](int k) { return four[k] + 2 * pair; }, &panel[pair][i], kLeadBatch);
    }
  }
}

void find_leads(const LeadSearch& search, const Index* chosen, int32_t* nearest, int32_t* leads) {
  alignas(64) PairLanes panel[kWidestLeadRow / 2], norms;
  lay_out_batch(search.rows, chosen, panel, norms);
  const Index stride = search.rows.stride;
  for (Index lane = 0; lane < kLeadBatch; lane += kLeadWidth) {
    for (Index at = 0; at < stride; at += 32) {
      const Index* next = chosen + kLeadBatch + lane;
      BRISK_UNROLL
      for (int i = 0; i < kLeadWidth; ++i) {
        __builtin_prefetch(search.rows.values + at + next[i] * stride);
      }
    }
    Standings standings;
    for (auto& column : standings.columns) {
      for (Ints& best : column) best = broadcast(kLowestLeadScore);
    }
    int32_t first = 0;
    for (; first + 4 < search.n_centres; first += kTileCentres) {
      score_line<kTileCentres>(search, panel, lane, first, standings);
    }
    if (first + 2 < search.n_centres) {
      score_line<4>(search, panel, lane, first, standings);
    } else if (first < search.n_centres) {
      score_line<2>(search, panel, lane, first, standings);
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
      store(leads + at, whole & (norm < search.inside_norm));
      store(nearest + at, standings.lines[v].place + columns.place);
    }
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
