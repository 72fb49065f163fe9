"""Local likelihood with hull edges: the form of `lch` that chooses its neighbourhoods from the data.

Fixes are counted in `cells`, and fitted in `windows` of all `bandwidths`, with and without `edges`.
`density` runs those steps, and `estimate` draws level sets from the `surface` that they give.

Fixes count by their weights in every step, and n is the sum of those.

1. Windows of every size. Round windows lie on lattices whose spacing halves from one to the next, for as
   long as a window holds more than a few times sqrt(n) fixes. So a den gets windows of metres, and the area
   around it windows of kilometres. A finer lattice fades in as the count grows. The lattices hang on the
   two fixes at the ends of the range, so they turn with the map, and no other fix moves them.

2. A fit in each window. With K the Epanechnikov kernel of the window and S the usable area, the log of the
   intensity is the quadratic q that maximises the local likelihood

    sum_i K(X_i) q(X_i) - the integral over S of K(x) exp(q(x)).

For a constant q and a flat kernel this is the number of fixes over the usable area, as in Aaron's
estimator. The slope and the curvature remove the bias of a large window, and follow an elongated range.
Fixes are counted in squares a tenth of the window across.

3. The bandwidth is chosen place by place. A window's radius is its bandwidth. From the smallest windows up,
   each window is compared with the mixture of the smaller ones under it. With G the log-likelihood that the
   smaller ones gain, F the leave-one-out optimism that they add, and s the smoothing, the window replaces
   them with the weight

    logistic(((0.7 + 0.13 log(1 + n/s)) F - G / s) / sqrt(F + 1)).

The result acts as one fixed bandwidth where use is even, and as nearest neighbours around a den.

4. The outline. With lambda the intensity from step 3, a Delaunay triangle of fixes is kept if its longest
   side l has l^2 lambda / s <= 1.4 (n/s)^(1/3). That is a union of local hulls whose radius follows the
   density. Gaps in which fewer than 1.5 log(n/s) independent fixes were expected are closed. A hull always
   falls short of the true edge, so the union is widened by 0.3 / sqrt(lambda), or less along a long side,
   so as to add about one expected fix to each. This is `estimate.support_estimate`.

5. Hard or soft edges. Steps 2 and 3 are run twice: with the whole plane as S, and with the outline. Region
   by region the two densities are mixed, by how much better the outline explains the fixes than any outline
   drawn through them would. A fence comes out sharp, and a range that fades out comes out smooth.

6. Level sets. The log of the density is interpolated on flat triangles, and contoured exactly. A part that
   holds no fix is left out of a level set, as in the published form; rasters still show its density. An
   isopleth covers at least its level of the fixes. Its threshold is that of the last fix needed, or the
   geometric mean over the fixes near that rank if that is lower. It holds at least half its level of the
   volume, which matters only where most fixes share one position. Hard and soft edges are mixed rather
   evenly, since harder edges predicted real fixes worse.

The smoothing is chosen among candidates:

- The track is cut into eight equal blocks of time, dealt in turn to two folds.
- The candidates 1, 2, 4, ... are each fitted to one fold, with soft edges, and scored on each block of the
  other by the excess mass P(L) - t |L| of their level sets L. The score is averaged over log t, across the
  thresholds of the 45 to 97 percent levels.
- Each block votes for the candidates' geometric mean, with weights exp(6 sqrt(n) score) / s^2. The choice
  is the geometric mean of the votes.

These cases are special:

- Repeated positions. The repeats are counted as a small, fixed Gaussian bump that just meets those of the
  neighbouring positions. A den keeps its share of use, and rounded coordinates do not show their lattice.
  Coverage is measured on the true positions.
- Far fixes. They keep their weight, but move neither the lattices nor the smoothing. A level then needs a
  few more of the near fixes, which can widen a thinly used range by a fifth.
- A `support` polygon. It is the usable area of both fits, and no level set leaves it. Fixes outside it are
  not used, and levels are shares of the others.
- Over 30,000 fixes. The outline is drawn through a sample and all the fixes that the sample's outline
  misses. Isopleths differ from those of all fixes by under 1 percent of their area.
"""
