#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

// Lists of the first few items by some key. A key that breaks all ties makes a list independent of the order in which
// its items came.
namespace dl4cpp::eval {

template <class Item, class Key>
std::vector<Item> shortlist(std::vector<Item> items, int64_t most, Key key) {
  std::sort(items.begin(), items.end(), [&](const Item& a, const Item& b) { return key(a) < key(b); });
  if (std::ssize(items) > most) items.resize(most);
  return items;
}

/// Adds an item, and sorts only once twice as many as are wanted have gathered.
template <class Item, class Key>
void nominate(std::vector<Item>& items, Item item, int64_t most, Key key) {
  items.push_back(std::move(item));
  if (std::ssize(items) / 2 >= most) items = shortlist(std::move(items), most, key);
}

}  // namespace dl4cpp::eval
