// How a forest splits a column of many categories.
//
// With a few rows in each, some subset of the categories always fits the node well, if only its
// noise, and beats the columns that matter. So such a column must earn its split:
//   1. Rows of one category must resemble each other more than chance explains.
//   2. Categories are ordered by their means, shrunk as far as that resemblance calls for.
//   3. A cut is judged by leaving out each row in turn: it goes where the other rows of its
//   category
//      would send it. The split keeps only the share of its gain that survives this.
// Only the node's own rows are read, so those out of bag stay unseen. The copies of a row that was
// drawn several times are left out together.
#pragma once

#include "tree/columns.hpp"
#include "tree/criterion.hpp"

namespace brisk::tree {

// A column that has no more is split as in a lone tree.
constexpr Index kMostTrustedCategories = 16;

inline bool has_many_categories(const Column& column) {
  return column.is_categorical && column.n_values > kMostTrustedCategories;
}

class CategoryCuts {
 public:
  static constexpr Key kBins = 32;

  // The categories in bins up to `last_left` go left.
  struct Option {
    Key last_left;
    double held_out_gain;  // in squared error
    double kept_share;     // of the gain on the node's own rows; above 0, and at most 1
  };

  // The cuts that gain on rows left out, best first. The keys run from 0, and all occur.
  std::span<const Option> find(const Criterion& criterion, Index ordering, Keys keys, Index rows);

  Key bin_of(Key category) const { return categories_[category].bin; }

 private:
  struct Row {
    double mass, amount;
  };
  struct Category {
    double mass = 0, amount = 0;
    double mass_squares = 0, mass_fourths = 0, amount_squares = 0, amount_fourths = 0;
    Key bin = 0;
  };

  double read_rows(const Criterion& criterion, Index ordering, Keys keys, Index rows);
  double prior_mass(double variance) const;
  void list_options(Keys keys, Index rows, double prior);

  Buffer<Mass> masses_, amounts_;
  Buffer<Row> rows_;
  std::vector<Category> categories_;
  std::vector<Option> options_;
};

}  // namespace brisk::tree
