/* Since the cost of a move is convex, a higher state never comes from a lower place: the best sources of two states
 * bound those of all between them. So the search runs from coarse to fine. A lane is a target state; a vector of them,
 * spread over one gap of the coarser pass, tries only the sources that the gap's two ends allow. Each pass therefore
 * goes through the sources about once, whatever the costs are. */
#include "kernels/viterbi.h"

#include "kernels/simd.h"

enum { RUN = 4 }; /* sources are tried in aligned runs; the coarse passes only find the best run */

typedef uint16_t short_vector __attribute__((vector_size(2 * KFC_LANES), may_alias, aligned(2)));

/* At place p of a run that starts d states away, a move costs penalty * (d^2 + 2 d p + p^2). The last term is the same
 * for all targets, so it is added here, once; what is left is a straight line in p. */
static void bend_costs(const kfc_trellis *trellis, const float *costs, float *bent) {
    vf place = vf_from_ints(vi_lane_numbers() % RUN), bend = place * place * trellis->penalty;
    for (size_t i = 0, end = trellis->padded; i < end; i += KFC_LANES) vf_store(bent + i, vf_load(costs + i) + bend);
}

/* The best run for every `spacing`th state, given `coarse`, the same for every KFC_LANES of those and one past them. */
static void bound_sources(const kfc_trellis *trellis, const float *bent, size_t spacing, const int32_t *coarse,
                          int32_t *fine) {
    float penalty = trellis->penalty;
    for (size_t first = 0; first < trellis->padded; first += spacing * KFC_LANES, coarse++, fine += KFC_LANES) {
        int32_t source = coarse[0], last = coarse[1];
        vf targets = vf_from_ints((int32_t)first + vi_lane_numbers() * (int32_t)spacing);
        vf distance = (float)source - targets, best_distance = distance, best = vf_splat(KFC_UNREACHABLE);
        do {
            vf slope = distance * penalty, least = vf_splat(bent[source]);
            KFC_UNROLL for (int i = 1; i < RUN; i++) least =
                vf_min(least, vf_fma(slope, vf_splat(2.0f * (float)i), vf_splat(bent[source + i])));
            least = vf_fma(slope, distance, least);
            best_distance = vf_select(least < best, distance, best_distance);
            best = vf_min(best, least);
            distance += RUN;
        } while ((source += RUN) <= last);
        vf_store((float *)fine, (vf) __builtin_convertvector(best_distance + targets, vi));
    }
    *fine = *coarse;
}

/* The last pass, in Kaldi's order of rounding: in quiet stretches the track turns on the last bit. Returns the least
 * of the new costs. */
static float extend(const kfc_trellis *trellis, const float *nccf, const float *costs, const int32_t *bounds,
                    float *next, uint16_t *back) {
    const float *lags = trellis->lags, *base_costs = trellis->base_costs;
    const float *transitions = trellis->transitions + trellis->padded;
    float soft_min_f0 = trellis->soft_min_f0;
    vf least = vf_splat(KFC_UNREACHABLE);
    for (size_t first = 0, end = trellis->padded; first < end; first += KFC_LANES, bounds++) {
        ptrdiff_t source = bounds[0], last = bounds[1];
        vi sources = (int32_t)source - (vi){0}, best_sources = sources;
        vf best = vf_splat(KFC_UNREACHABLE);
        do {
            KFC_UNROLL for (int i = 0; i < RUN; i++) {
                vf cost = vf_load(transitions + first - source - i) + costs[source + i];
                best_sources = (vi)vf_select(cost < best, (vf)(sources + i), (vf)best_sources);
                best = vf_min(best, cost);
            }
            sources += RUN;
        } while ((source += RUN) <= last);
        vf match = vf_load(nccf + first);
        best += vf_fma(match * soft_min_f0, vf_load(lags + first), vf_load(base_costs + first) - match);
        least = vf_min(least, best);
        vf_store(next + first, best);
        *(short_vector *)(back + first) = __builtin_convertvector(best_sources, short_vector);
    }
    float minimum = least[0];
    KFC_UNROLL for (int lane = 1; lane < KFC_LANES; lane++) minimum = least[lane] < minimum ? least[lane] : minimum;
    return minimum;
}

static void step(const kfc_trellis *trellis, const float *nccf, float *costs, uint16_t *back, void *work) {
    size_t padded = trellis->padded, spacing = 1;
    float *next = work;
    int32_t *coarse = (int32_t *)work + padded, *fine = coarse + padded / 2 + 2 * KFC_MAX_LANES;
    coarse[0] = 0, coarse[1] = (int32_t)((trellis->states - 1) / RUN * RUN);
    while (spacing * KFC_LANES < padded) spacing *= KFC_LANES;
    bend_costs(trellis, costs, next);
    for (; spacing > 1; spacing /= KFC_LANES) {
        bound_sources(trellis, next, spacing, coarse, fine);
        int32_t *spare = coarse;
        coarse = fine, fine = spare;
    }
    float minimum = extend(trellis, nccf, costs, coarse, next, back);
    for (size_t i = 0; i < padded; i += KFC_LANES) vf_store(costs + i, vf_load(next + i) - minimum);
}

const kfc_viterbi_kernels KFC_KERNELS(kfc_viterbi_kernels) = {step};
