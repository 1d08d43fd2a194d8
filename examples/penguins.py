"""From a table with text and missing values to rules, a drawn tree and feature importances."""

from brisklearn import plot
from brisklearn.datasets import load_penguins
from brisklearn.ensemble import RandomForestClassifier
from brisklearn.model_selection import train_test_split
from brisklearn.tree import DecisionTreeClassifier, export_rules

penguins = load_penguins()
X, y, names = penguins.data, penguins.target, penguins.feature_names
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

tree = DecisionTreeClassifier(max_leaf_nodes=5, random_state=0).fit(X_train, y_train)
print(f"These rules get {tree.score(X_test, y_test):.1%} of {len(y_test)} held-out birds right:")
for rule in export_rules(tree, feature_names=names):
    print(" ", rule.to_text(show_missing=False))
plot.tree(tree, feature_names=names).figure.savefig("penguins.png", dpi=120)

forest = RandomForestClassifier(300, oob_score=True, random_state=0).fit(X, y)
print(f"\nA forest gets {forest.oob_score_:.1%} right out of bag. What it learns from each column:")
for share, name in sorted(zip(forest.feature_importances_, names, strict=True), reverse=True):
    print(f"  {name:<18}{share:6.1%} {'#' * round(50 * share)}")
