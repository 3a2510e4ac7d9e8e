// One thread for each pixel. Threads share nothing, so there are no barriers.
// layout.py describes the arrays, and __init__.py defines THREADS and ABREAST.

#define EACH_PIXEL(i, pixels)                                             \
  for (long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; \
       i < (pixels); i += gridDim.x * (long long)blockDim.x)

constexpr int MISSING = 0x7fffffff;
constexpr int FLOAT_INFINITY = 0x7f800000;

// An integer that sorts as the float does. CuPy compiles with flush-to-zero, under which a float
// comparison would take the threshold just below zero, XGBoost's "x < 0", for zero itself.
__device__ inline int rank_of(float value) {
  int bits = __float_as_int(value);
  return bits < 0 ? -(bits & 0x7fffffff) : bits;
}

__device__ inline bool is_missing(float value) {
  return (__float_as_int(value) & 0x7fffffff) >= FLOAT_INFINITY;
}

// Writes (pixels, columns) bins, and a key by which alike pixels sort together.
extern "C" __global__ void bin_pixels(
    const float* __restrict__ features, long long pixels, int columns,
    const int* __restrict__ feature, const int* __restrict__ bin_start,
    const float* __restrict__ edges, const unsigned* __restrict__ key_bits,
    int* __restrict__ bins, unsigned* __restrict__ keys) {
  EACH_PIXEL(i, pixels) {
    unsigned key = 0;
    for (int column = 0; column < columns; column++) {
      float value = features[feature[column] * pixels + i];
      int first = bin_start[column], rank = rank_of(value);
      int low = first, high = bin_start[column + 1] - 2;
      while (low < high) {
        int middle = low + (high - low) / 2;
        if (rank_of(edges[middle]) < rank) low = middle + 1; else high = middle;
      }
      bins[i * columns + column] = is_missing(value) ? MISSING : low - first;
      key |= key_bits[low];
    }
    keys[i] = key;
  }
}

struct alignas(8) Node {
  int test, link;
};

__device__ inline bool any_split(const Node (&nodes)[ABREAST]) {
  int signs = -1;
  for (const Node& node : nodes) signs &= node.test;
  return signs >= 0;
}

#define WALK_PARAMETERS                                                                      \
  const int* __restrict__ bins, const long long* __restrict__ order, long long pixels,       \
  int copies, int columns, int classes, int trees, int field_bits,                           \
  const int* __restrict__ nodes, const int* __restrict__ value_start,                        \
  const int* __restrict__ value_class, const int* __restrict__ value,                        \
  const int* __restrict__ base, const double* __restrict__ gain,                             \
  const double* __restrict__ bias, unsigned short* __restrict__ best,                        \
  int* __restrict__ scores, int keep_scores
#define WALK_ARGUMENTS                                                                  \
  bins, order, pixels, copies, columns, classes, trees, field_bits, nodes, value_start, \
  value_class, value, base, gain, bias, best, scores, keep_scores

// `workspace` is the block's (classes + copies * columns, THREADS) integers. Each thread keeps to
// its own column of it, which is also its own bank of shared memory.
//
// If any value is missing, each bin has two copies, in which a missing value is the highest bin
// and the lowest. A split reads the copy that sends it the right way, and so never tests for it.
__device__ __forceinline__ void walk(int* workspace, WALK_PARAMETERS) {
  int* sums = workspace + threadIdx.x;
  int* own_bins = sums + classes * THREADS;
  const unsigned field_mask = (1u << field_bits) - (copies == 2 ? 1 : 2);
  const unsigned field_bytes = copies * blockDim.x * sizeof(int) / 2;
  EACH_PIXEL(i, pixels) {
    const long long pixel = order[i];
    for (int k = 0; k < classes; k++) sums[k * THREADS] = base[k];
    for (int c = 0; c < columns; c++) {
      const int bin = bins[pixel * columns + c];
      own_bins[c * copies * THREADS] = bin == MISSING ? MISSING : bin << field_bits;
      if (copies == 2) own_bins[(2 * c + 1) * THREADS] = bin == MISSING ? 0 : bin << field_bits;
    }

    for (int first = 0; first < trees; first += ABREAST) {
      const Node* roots = (const Node*)nodes + first;
      Node at[ABREAST];
      for (int t = 0; t < ABREAST; t++) at[t] = roots[t];
      while (any_split(at)) {
        for (Node& node : at) {
          if (node.test < 0) continue;
          const int bin = *(int*)((char*)own_bins + (node.test & field_mask) * field_bytes);
          const unsigned goes_right = unsigned(node.test - bin) >> 31;
          node = roots[node.link + goes_right];
        }
      }
      for (const Node& leaf : at) {
        if (~leaf.test < classes) {
          sums[~leaf.test * THREADS] += leaf.link;
        } else {
          #pragma unroll 1
          for (int j = value_start[leaf.link]; j < value_start[leaf.link + 1]; j++)
            sums[value_class[j] * THREADS] += value[j];
        }
      }
    }

    int winner = 0;
    double top = 0;
    for (int k = 0; k < classes; k++) {
      const double merit = sums[k * THREADS] * gain[k] + bias[k];
      if (k == 0 || merit > top) winner = k, top = merit;
      if (keep_scores) scores[pixel * classes + k] = sums[k * THREADS];
    }
    best[pixel] = winner;
  }
}

// Allows registers enough for the loads of all ABREAST trees to be under way at once.
#define ROOMY __launch_bounds__(THREADS, 8)

extern __shared__ int shared_workspace[];

extern "C" __global__ void ROOMY walk_in_shared(WALK_PARAMETERS) {
  walk(shared_workspace, WALK_ARGUMENTS);
}

// For models with too many columns and classes for shared memory.
extern "C" __global__ void ROOMY walk_in_global(int* workspace, WALK_PARAMETERS) {
  walk(workspace + blockIdx.x * THREADS * (classes + copies * columns), WALK_ARGUMENTS);
}

extern "C" __global__ void score_quadratic(
    const float* __restrict__ features, long long pixels, int n_features, int classes, int steps,
    const double* __restrict__ terms, const double* __restrict__ base,
    const double* __restrict__ gain, const double* __restrict__ bias,
    unsigned short* __restrict__ best, double* __restrict__ scores, int keep_scores) {
  EACH_PIXEL(i, pixels) {
    int winner = 0;
    double top = 0;
    for (int k = 0; k < classes; k++) {
      double total = base[k];
      for (int f = 0; f < n_features; f++) {
        const float value = features[f * pixels + i];
        const double* term = terms + (k * n_features + f) * 4;
        const double offset = steps ? double(value > term[0]) : value - term[0];
        if (!is_missing(value)) total += (term[1] * offset + term[2]) * offset + term[3];
      }
      const double merit = total * gain[k] + bias[k];
      if (k == 0 || merit > top) winner = k, top = merit;
      if (keep_scores) scores[i * classes + k] = total;
    }
    best[i] = winner;
  }
}
