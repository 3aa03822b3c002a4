#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

// Lists of the first few items by some key. A key that breaks all ties makes a list independent of the order in which
// its items came.
namespace dl4cpp::eval {

template <class Item, class Key>
std::vector<Item> topK(std::vector<Item> items, int64_t limit, Key key) {
  std::sort(items.begin(), items.end(), [&](const Item& a, const Item& b) { return key(a) < key(b); });
  if (std::ssize(items) > limit) items.resize(limit);
  return items;
}

/// Adds an item, and sorts only once twice as many as are wanted have gathered.
template <class Item, class Key>
void pushTopK(std::vector<Item>& items, Item item, int64_t limit, Key key) {
  items.push_back(std::move(item));
  if (std::ssize(items) / 2 >= limit) items = topK(std::move(items), limit, key);
}

}  // namespace dl4cpp::eval
