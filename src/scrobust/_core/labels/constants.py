"""Every number that shapes the labels. `docs/labels.md` describes the steps that use them."""

# The cells

#: Data with more features are reduced to the principal components that stand above noise, within these limits.
MAX_FEATURES, MIN_COMPONENTS, MAX_COMPONENTS = 100, 20, 50
NEIGHBOURS = 15
#: The weakest component is noise if it has this share of the median one's variance. That share of its variance is
#: then taken off every component before neighbours are sought.
NOISE_FLATNESS, NOISE_SHARE = 0.6, 0.9
#: A neighbour this much nearer than the farthest one is a copy of the cell.
COPY_DISTANCE = 0.05
#: Copies are a population of their own from this number on or, in small data, from that share of all cells.
POPULATION_COPIES, POPULATION_SHARE = 50, 0.05
#: A cell is an outlier if its neighbours are this many times as far from it as most cells are from the centre.
OUTLIER_DISTANCE = 3

# The neighbour graph

#: The resolutions of the pieces that the search starts from, and of the communities that count as evidence.
PIECE_RESOLUTION, COMMUNITY_RESOLUTION = 2.0, 0.35
#: Clusters are neighbours if their link has this share of the weight of either's strongest.
NEIGHBOUR_LINK = 0.25
#: The share of the smaller side's edges that lead to the other side: below the first, the graph parts the two
#: sides; above the second, it mixes them and has nothing to add.
THIN_LINK, MIXED_LINK = 0.09, 0.35

# The borders between types

#: The z-score from which a valley parts two clusters, where the graph parts them too. Elsewhere it takes the second,
#: as many cuts were tried.
Z_BETWEEN, Z_INSIDE = 3.48, 4.11
#: The ridge, as a number of cells for each feature that are added with spherical spread.
RIDGE = 3
#: How far a cell is moved toward the mean of its neighbours.
SMOOTHING = 0.5
#: The standard deviation of a measurement, as a share of its step.
STEP_NOISE = 0.5
#: A valley may keep this share of the density; inside one community, only that many times the weight of the split.
MAX_DENSITY, DENSITY_PER_WEIGHT = 0.7, 3.5
#: A valley that keeps less than this share is all but empty, and counts whatever it parts.
EMPTY_DENSITY = 0.1
#: A shoulder may keep this share of the density that the flank of one bell-shaped population would have.
SHOULDER_DENSITY = 0.8
#: The sparser side may be a flat tail if its spread is this share of the distance, and its height under that share of
#: the other's. A shoulder then adds no more than `TAIL_ALLOWANCE` to the z-score of the dip.
TAIL_SPREAD, TAIL_HEIGHT, TAIL_ALLOWANCE = 0.25, 0.15, 0.7

# The levels

#: States lie this many standard deviations apart, after allowing for error. The halves of one Gaussian lie 2.7 apart.
STATE_SEPARATION = 2.85
#: Types are one lineage if their mean squared distance is below this many times the variance between all types.
LINEAGE_DISTANCE = 1.4
#: Doublets are at most this share of their smaller parent, and lie within that share of the parents' distance of the
#: line between them.
DOUBLET_SHARE, DOUBLET_OFFSET = 1 / 3, 0.15

# The audit

#: A part of a group counts if it is this share of the group, or most of its type.
PART_SHARE = 0.2
#: A group is spread if no type has this share of it.
SPREAD_SHARE = 0.8
#: A spread group is mixed if the share of its edges that stay inside it is less than this far above what scattered
#: labels would keep. That bar is held between the two shares.
ABOVE_CHANCE, MIXED_INSIDE = 0.1, (0.5, 0.75)
