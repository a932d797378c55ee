"""How figures are named in a table."""

_NAMES = "Hit MRR NDCG Recall Precision MAP ItemCoverage GiniIndex TailPercentage AveragePopularity"
_TITLES = {name.lower(): name for name in _NAMES.split()}


def metric_title(metric: str) -> str:
    """
    >>> metric_title("hit@20"), metric_title("ndcg@10")
    ('Hit@20', 'NDCG@10')
    """
    name, _, k = metric.partition("@")
    return f"{_TITLES[name]}@{k}"


def shown(metric: str, value: float) -> float:
    """In %, except for the one metric that is a count."""
    return value if metric.startswith("averagepopularity") else 100 * value
