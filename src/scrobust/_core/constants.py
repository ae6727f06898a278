"""Every number that shapes the labels and the verdicts. `docs/labels.md` describes the steps that use them.

Numbers that stand elsewhere guard against rounding, or size a chunk of work, and change no result.
"""

# The cells

#: Data with more features are reduced to the principal components that stand above noise, within these limits.
MAX_FEATURES, MIN_COMPONENTS, MAX_COMPONENTS = 100, 20, 50
#: The cells that a summary is taken from: of the principal axes, and of anything else.
SPECTRUM_CELLS, SUMMARY_CELLS = 20_000, 2000
#: Two halves of the data are islands if they lie this many times the wider one's radius apart, with fewer cells between
#: them than that share of the smaller.
ISLAND_DISTANCE, ISLAND_BRIDGE = 3, 0.02
#: The noise floor is this quantile of the components' variances. Up to that share of it is taken off each before
#: neighbours are sought: all of that once the floor is this near to the median, and less as it falls below.
NOISE_QUANTILE, NOISE_SHARE, NOISE_FLATNESS = 0.05, 0.9, 0.8
#: With fewer cells than this for each component, less is taken off.
NOISE_CELLS = 10
#: The data's radius is the distance from the centre within which this share of the cells lie.
RADIUS_QUANTILE = 0.9
#: A neighbour is a copy of the cell if it is this much nearer than the farthest one, or within that many radii.
COPY_DISTANCE, COPY_ROUNDING = 0.05, 1e-3
#: Copies are a population of their own from this number on or, in small data, from that share of all cells.
POPULATION_COPIES, POPULATION_SHARE = 50, 0.05
#: Above this share of copies, neighbours are sought again without them.
TOLERATED_COPIES = 0.1
#: A cell is an outlier if its neighbours are this many radii from it.
OUTLIER_DISTANCE = 3

# The neighbour graph

#: Neighbours of a cell; in small data, that share of all cells.
NEIGHBOURS, NEIGHBOUR_SHARE = 15, 1 / 3
#: Each cell searches this many blocks of at most that many cells. With no more blocks than this, the search is exact.
SEARCHED_BLOCKS, BLOCK_SIZE = 14, 256
#: It chooses them from its block's shortlist, which comes from the nearest regions, so that the cost stays linear.
SHORTLISTED_BLOCKS, NEAR_REGIONS, BLOCKS_PER_REGION = 64, 96, 32
#: The resolutions of the grains that all runs share, of the pieces that the search starts from, and of the communities
#: that count as evidence.
GRAIN_RESOLUTION, PIECE_RESOLUTION, COMMUNITY_RESOLUTION = 20, 2.0, 0.35
#: Cells are in one community if they come out together in half of this many runs, of at most that many passes.
COMMUNITY_RUNS, COMMUNITY_PASSES = 10, 20
#: Clusters are neighbours if their link has this share of either's strongest, and that share of its edges.
NEIGHBOUR_LINK, STRAY_LINK = 0.25, 0.01
#: The share of the smaller side's edges that lead to the other side. Below the first, the graph parts the two sides.
#: Above the second, a single feature may be all that parts them. Above the third, smoothing would mix them.
THIN_LINK, THICK_LINK, MIXED_LINK = 0.09, 0.15, 0.35

# The line between two clusters

#: The ridge, as a number of cells for each feature that are added with spherical spread.
RIDGE = 3
#: How far a cell is moved toward the mean of its neighbours: by the label rule, and for a verdict.
SMOOTHING, VERDICT_SMOOTHING = 0.5, 0.75
#: A feature has steps if this share of the cells tie with another, and a floor if that share is at its lowest value.
STEP_TIES, STEP_FLOOR = 0.5, 0.01
#: The standard deviation of a measurement, as a share of its step.
STEP_NOISE = 0.5
#: A rotated step spans at most this many standard deviations of the sides' own broad axes.
STEP_DISTANCE = 3
#: Bins from one median to the other and beyond each, and the bandwidth of the density as a share of that distance.
VALLEY_BINS, VALLEY_MARGIN, VALLEY_BANDWIDTH = 16, 4, 0.08

# The borders between types

#: The z-score from which a valley parts two clusters, where the graph parts them too. Elsewhere it takes the second,
#: as many cuts were tried.
Z_BETWEEN, Z_INSIDE = 3.2, 4.1
#: A valley may keep this share of the density that it would have if there were none. Inside one community it may keep
#: only that many times the weight of the split.
MAX_DENSITY, DENSITY_PER_WEIGHT = 0.9, 3.5
#: A valley that keeps less than this share is all but empty, and counts whatever it parts.
EMPTY_DENSITY = 0.1
#: The sparser side may be a flat tail if its height is under this share of the other's, and the other's spread is over
#: that share of the distance between them.
TAIL_HEIGHT, TAIL_NEARNESS = 0.15, 0.16
#: Cuts are proposed across this many axes, turned that many times, and tested in full from this z-score on.
PROPOSED_AXES, PROPOSAL_TURNS, PROMISING_Z = 3, 4, 2.0
#: The search ends after this many rounds, or once less than that share of the cells move.
SEARCH_ROUNDS, SETTLED_SHARE = 3, 0.01

# States and lineages

#: Distinct clusters lie this many standard deviations apart, after allowing for error. The halves of one Gaussian lie
#: 2.7 apart.
STATE_SEPARATION = 2.85
#: Types are one lineage if their mean squared distance is below this many times the variance between their island's.
LINEAGE_DISTANCE = 0.8

# The verdicts

#: A path that keeps this share of the sparser side's density joins two clusters. The p-value is against that.
JOINING_DENSITY = 0.5
#: A side's density is the one that this share of its cells reach. Those cells are its core.
CORE_SHARE = 0.25
#: The map's bandwidth, as a share of the distance between the sides; across the line, at least that of their spread.
MAP_BANDWIDTH, MAP_BANDWIDTH_ACROSS = 1 / 8, 0.3
#: The map's second axis is sought among this many, by the cells within that share of the distance from halfway.
BEND_AXES, BEND_WINDOW = 3, 0.2
#: A valley this deep that chance could still explain is too thinly sampled to call. With fewer cells than that, the
#: lack of a gap is no evidence for a continuum at any depth.
UNRESOLVED_DEPTH, FEW_CELLS = 0.75, 30

# The audit

#: A part of a group counts if it is this share of the group, or most of its type.
PART_SHARE = 0.2
#: A group is spread if no type has this share of it.
SPREAD_SHARE = 0.8
#: A spread group is mixed if the share of its edges that stay inside it is less than this far above what scattered
#: labels would keep. That bar is held between the two shares.
ABOVE_CHANCE, MIXED_INSIDE = 0.1, (0.5, 0.75)

# Technical causes

#: Clusters are compared on this many genes that vary most between them, each with that many of its nearest relatives.
VARYING_GENES, RELATIVES = 3000, 4
#: A gene's rise is lessened by this many standard errors, and measured against at least that variance.
RISE_ERRORS, LEAST_VARIANCE = 2, 0.05
#: A programme must hold that share of the squared rises of this many leading genes, and at least that sum.
LEADING_GENES, PROGRAMME_SHARE, PROGRAMME_RISE = 10, 0.75, 5
#: A cluster has genes of its own if this many rise by that many standard deviations; over two parents, by the third.
OWN_GENES, OWN_RISE, DOUBLET_OWN_RISE = 3, 2.0, 0.6
#: The second parent of doublets is sought by this many genes that the first lacks.
PARENT_GENES = 30
#: Each parent needs this many genes that it shows in that share of its cells more than the other does.
EXCLUSIVE_GENES, EXCLUSIVE_DETECTION = 5, 0.3
#: Doublets show those genes at least this share as often as the parent.
DOUBLET_SHOWN = 0.7
#: A cluster lies in one sample or condition if that holds this share of it, and at most that share of all cells.
ONE_CATEGORY, COMMON_CATEGORY = 0.9, 0.75
