// ---- What the reactions call. A failure ends the run. ----

#include <algorithm>
#include <string>
#include <vector>

extern "C" const unsigned char HMM(lists)[];

namespace {

void check(const char* failure) {
  if (failure) lfrt_fail(NULL, failure);
}

// For a port to take over.
template <class T> T* allocate(size_t count) {
  T* items = static_cast<T*>(malloc(std::max<size_t>(count, 1) * sizeof(T)));
  if (!items) lfrt_fail(NULL, "There is not enough memory");
  return items;
}

void* load_model(std::vector<std::string> paths, size_t batch_size, size_t batch_overlap) {
  std::vector<lfrt_numbers> files(paths.size());
  std::vector<const double*> tables;
  std::vector<size_t> sizes, rows;
  for (size_t table = 0; table < paths.size(); table++) {
    const std::string folder = paths[table][0] == '/' ? "" : LF_SOURCE_DIRECTORY "/";
    check(lfrt_read_npy((folder + paths[table]).c_str(), &files[table]));
    tables.push_back(files[table].values);
    sizes.push_back(files[table].rows * files[table].columns);
    rows.push_back(files[table].rows);
  }
  const HmmSettings settings = {tables.data(), sizes.data(),  rows.data(),   HMM(lists),
                                batch_size,    batch_overlap, HMM_ANY_DEVICE};
  void* model;
  check(HMM(create)(&settings, &model));
  for (lfrt_numbers& file : files) lfrt_free_numbers(&file);
  return model;
}

double score(void* model, const int64_t* observations, size_t length) {
  const HmmSignal signal = {observations, length, sizeof *observations, true};
  double result;
  check(HMM(forward)(model, &signal, 1, &result));
  return result;
}

template <class Code> Code* decode(void* model, const int64_t* observations, size_t length) {
  const HmmSignal signal = {observations, length, sizeof *observations, true};
  void* const path = allocate<Code>(length);
  check(HMM(viterbi)(model, &signal, 1, 1, &path, sizeof(Code)));
  return static_cast<Code*>(path);
}

int64_t filter(void* model, int64_t observation, double* belief) {
  int64_t state;
  check(HMM(filter)(model, observation, belief, &state));
  return state;
}

// For a checkpoint. It replaces `*saved`, and returns its length.
size_t save_memory(const void* model, double** saved) {
  size_t count;
  const double* numbers = HMM(get_memory)(model, &count);
  free(*saved);
  std::copy_n(numbers, count, *saved = allocate<double>(count));
  return count;
}

}  // namespace
