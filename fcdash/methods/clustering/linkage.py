"""Agglomerative clustering trees, their cuts, and the ARI of every cut with many labellings."""

from dataclasses import dataclass

import numpy as np

from fcdash.methods.clustering.scores import compute_ari_from_pairs

MAX_BATCH_CELLS = 4_000_000


@dataclass(frozen=True)
class Tree:
    """A linkage tree. Nodes are numbered as in SciPy: the scans, then one node per merge."""

    merges: np.ndarray  # (n_scans - 1, 4): SciPy's linkage matrix
    order: np.ndarray  # (n_scans,): scan indices in dendrogram order
    starts: np.ndarray  # (n_nodes,): index in `order` of each node's first scan
    sizes: np.ndarray  # (n_nodes,): number of scans under each node

    def cut(self, k: int) -> np.ndarray:
        """Label each scan with one of exactly `k` clusters; see `cut_with_parents`."""
        return self.cut_with_parents(k)[0]

    def cut_with_parents(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Cut the tree into `k` clusters. The larger part of a split keeps its label.

        Returns
        -------
        labels : ndarray of shape (n_scans,)
        parents : ndarray of shape (k,)
            The label of the cluster that each cluster split from.
        """
        leaf_labels, parents = np.zeros(len(self.order), np.intp), np.zeros(k, np.intp)
        for cluster in range(1, k):
            smaller = min(self.merges[-cluster, 1::-1].astype(int), key=self.sizes.__getitem__)
            start = self.starts[smaller]
            parents[cluster] = leaf_labels[start]
            leaf_labels[start : start + self.sizes[smaller]] = cluster
        return leaf_labels[self.starts[: len(leaf_labels)]], parents

    def get_cut_height(self, k: int) -> float:
        """Return the height midway between the two merges that bound the cut into `k` clusters."""
        heights = np.append(self.merges[::-1, 2], 0)
        return float(heights[k - 2 : k].mean())


def build_tree(distances: np.ndarray, linkage: str = "ward") -> Tree:
    """Cluster scans agglomeratively.

    Parameters
    ----------
    distances : ndarray of shape (n_scans, n_scans) or (n_pairs,)
        Euclidean distances, not squared.
    linkage : {"ward", "average", "complete"}

    Returns
    -------
    Tree
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    condensed = distances if distances.ndim == 1 else squareform(distances, checks=False)
    merges = hierarchy.linkage(condensed, linkage)
    n_scans = len(merges) + 1
    sizes = np.concatenate([np.ones(n_scans, np.intp), merges[:, 3].astype(np.intp)])
    starts = np.zeros(2 * n_scans - 1, np.intp)
    children = merges[:, :2].astype(int).tolist()
    for node, (left, right) in reversed(list(enumerate(children, n_scans))):
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    return Tree(merges, np.argsort(starts[:n_scans]), starts, sizes)


def reorder_distances(distances: np.ndarray, tree: Tree, max_rows: int) -> np.ndarray:
    """Sort a distance matrix into dendrogram order and downsample it by block means.

    Parameters
    ----------
    distances : ndarray of shape (n_scans, n_scans)
    tree : Tree
    max_rows : int

    Returns
    -------
    ndarray of shape (n_rows, n_rows)
        `n_rows` is `min(max_rows, n_scans)`. Block means exclude the zero diagonal.
    """
    from scipy.sparse import csr_array

    n_scans = len(distances)
    blocks = np.arange(n_scans) * min(max_rows, n_scans) // n_scans
    membership, sizes = csr_array((np.ones(n_scans), (blocks, tree.order))), np.bincount(blocks)
    pair_counts = np.outer(sizes, sizes) - np.diag(sizes)
    return membership @ (membership @ distances).T / pair_counts.clip(1)


def compute_ari_curves(tree: Tree, labellings: np.ndarray, max_k: int) -> np.ndarray:
    """Compute the adjusted Rand index of each labelling with every cut of a tree.

    Parameters
    ----------
    tree : Tree
    labellings : ndarray of shape (n_labellings, n_scans)
        Integer codes. Scans coded -1, which must be the same in every row, are not scored.
    max_k : int

    Returns
    -------
    ndarray of shape (n_labellings, max_k - 1)
        Column `k - 2` is for the cut into `k` clusters.
    """
    clusters, parents = tree.cut_with_parents(max_k)
    is_labelled = labellings[0] >= 0
    if not is_labelled.all():
        clusters, labellings = clusters[is_labelled], labellings[:, is_labelled]
    n_scans = len(clusters)
    cluster_pairs = _count_pairs_by_table(np.zeros((1, n_scans), np.intp), clusters, parents)

    # Few levels give a small contingency table; many levels (person IDs) give few same-label pairs.
    n_table_cells = n_scans + max_k * (labellings.max() + 1)
    if n_table_cells <= 8 * n_scans * np.bincount(labellings[0]).max():
        batches = _split_batches(labellings, n_table_cells)
        counts = [_count_pairs_by_table(batch, clusters, parents) for batch in batches]
    else:
        last_cuts = _find_last_shared_cuts(parents)
        batches = _split_batches(labellings, 4 * n_scans)
        counts = [_count_pairs_by_enumeration(batch, clusters, last_cuts) for batch in batches]

    pairs, n_pairs = np.vstack(counts), np.array(n_scans * (n_scans - 1) / 2)
    return compute_ari_from_pairs(pairs[:, 1:], pairs[:, :1], cluster_pairs[:, 1:], n_pairs)


def _split_batches(labellings: np.ndarray, cells_per_row: int) -> list[np.ndarray]:
    batch_size = max(MAX_BATCH_CELLS // cells_per_row, 1)
    return np.split(labellings, range(batch_size, len(labellings), batch_size))


def _count_pairs_by_table(
    labellings: np.ndarray, clusters: np.ndarray, parents: np.ndarray
) -> np.ndarray:
    """Count scan pairs with equal label and cluster at k = 1..max_k, by merging the finest cut."""
    n_rows, n_levels, max_k = len(labellings), labellings.max() + 1, len(parents)
    cells = labellings + clusters * n_rows * n_levels
    cells += np.arange(n_rows)[:, None] * n_levels
    counts = np.bincount(cells.ravel(), minlength=max_k * n_rows * n_levels)
    table = counts.reshape(max_k, n_rows, n_levels)
    new_pairs = np.empty((max_k, n_rows), np.int64)
    new_pairs[-1] = (np.einsum("krl,krl->r", table, table) - len(clusters)) // 2
    for cluster in range(max_k - 1, 0, -1):
        new_pairs[cluster - 1] = np.einsum("rl,rl->r", table[cluster], table[parents[cluster]])
        table[parents[cluster]] += table[cluster]
    return new_pairs[::-1].cumsum(axis=0)[::-1].T


def _count_pairs_by_enumeration(
    labellings: np.ndarray, clusters: np.ndarray, last_cuts: np.ndarray
) -> np.ndarray:
    """Return the counts of `_count_pairs_by_table` by enumerating the same-label pairs."""
    max_k = len(last_cuts)
    labellings, clusters = np.divmod(np.sort(labellings * max_k + clusters, axis=1), max_k)
    new_pairs = np.zeros(len(labellings) * max_k, np.int64)
    for offset in range(1, labellings.shape[1]):
        rows, columns = np.nonzero(labellings[:, offset:] == labellings[:, :-offset])
        if not len(rows):
            break
        pair_cuts = last_cuts[clusters[rows, columns], clusters[rows, columns + offset]]
        new_pairs += np.bincount(rows * max_k + pair_cuts, minlength=len(new_pairs))
    return new_pairs.reshape(-1, max_k)[:, ::-1].cumsum(axis=1)[:, ::-1]


def _find_last_shared_cuts(parents: np.ndarray) -> np.ndarray:
    """For each pair of the finest clusters, find the largest k - 1 at which they are merged."""
    last_cuts = np.empty((len(parents), len(parents)), np.int32)
    for cluster, parent in enumerate(parents):
        last_cuts[cluster, :cluster] = last_cuts[parent, :cluster]
        last_cuts[cluster, parent] = cluster - 1
        last_cuts[:cluster, cluster] = last_cuts[cluster, :cluster]
    np.fill_diagonal(last_cuts, len(parents) - 1)
    return last_cuts
