// ---- The reactor's side: between parameters or ports, and values ----

#include <algorithm>
#include <string>
#include <vector>

namespace {
namespace MLANG(caller) {

  template <class T> void set_scalar(void* call, int argument, T value) {
    MLANG(set)(call, argument, {&value, 1, 1});
  }

  template <class T> void set_vector(void* call, int argument, const T* items, size_t length) {
    MLANG(set)(call, argument, {items, int64_t(length), 1});
  }

  // A row of a parameter, or of a port.
  template <class T> std::pair<const T*, size_t> span_of(const std::vector<T>& row) {
    return {row.data(), row.size()};
  }
  template <class List> auto span_of(const List& row) { return std::pair(row.value, row.length); }

  template <class T, class Row>
  void set_matrix(void* call, int argument, const Row* rows, size_t count) {
    const size_t columns = count ? span_of(rows[0]).second : 0;
    std::vector<T> items;
    items.reserve(count * columns);
    for (size_t row = 0; row < count; row++) {
      const auto [first, length] = span_of(rows[row]);
      if (length != columns) {
        const std::string sizes = std::to_string(columns) + " and " + std::to_string(length);
        lfrt_fail(NULL, ("Shape mismatch: a matrix has rows of " + sizes + " values").c_str());
      }
      items.insert(items.end(), first, first + length);
    }
    MLANG(set)(call, argument, {items.data(), int64_t(count), int64_t(columns)});
  }

  inline void load_dataset(void* call, int argument, const std::string& path) {
    MLANG(load)(call, argument, ((path[0] == '/' ? "" : LF_SOURCE_DIRECTORY "/") + path).c_str());
  }

  // For a port to take over.
  template <class T> T* allocate(size_t count) {
    T* items = static_cast<T*>(malloc(std::max<size_t>(count, 1) * sizeof(T)));
    if (!items) lfrt_fail(NULL, "There is not enough memory");
    return items;
  }

  template <class T> T* vector_of(MlangValue value) {
    T* items = allocate<T>(value.rows);
    std::copy_n(static_cast<const T*>(value.items), value.rows, items);
    return items;
  }

  // The port copies what the rows point to.
  template <class T, class Row> Row* rows_of(MlangValue value) {
    Row* rows = allocate<Row>(value.rows);
    for (int64_t row = 0; row < value.rows; row++) {
      rows[row].value = const_cast<T*>(static_cast<const T*>(value.items)) + row * value.columns;
      rows[row].length = value.columns;
    }
    return rows;
  }

  // For a checkpoint: each of these arguments that has a value, as its position, its rows, its columns
  // and its items, which all take 8 bytes. Replaces `*saved`, and returns its length.
  inline size_t save_inputs(void* call, std::vector<int> arguments, int64_t** saved) {
    std::vector<int64_t> words;
    for (int argument : arguments) {
      MlangValue value;
      if (!MLANG(get)(call, argument, &value)) continue;
      words.insert(words.end(), {argument, value.rows, value.columns});
      const size_t start = words.size(), count = value.rows * value.columns;
      words.resize(start + count);
      if (count) memcpy(&words[start], value.items, count * sizeof(int64_t));
    }
    free(*saved);
    std::copy(words.begin(), words.end(), *saved = allocate<int64_t>(words.size()));
    return words.size();
  }

  inline void restore_inputs(void* call, std::vector<int> arguments, const int64_t* next,
                             size_t length) {
    for (size_t count; length > 0; next += 3 + count, length -= 3 + count) {
      if (length < 3 || !std::count(arguments.begin(), arguments.end(), next[0]) ||
          next[1] < 0 || next[2] < 0 || double(next[1]) * next[2] > length - 3) {
        lfrt_fail(NULL, "The saved inputs of MLang are damaged");
      }
      count = next[1] * next[2];
      MLANG(set)(call, next[0], {next + 3, next[1], next[2]});
    }
  }

}  // namespace )
}  // namespace
