"""How figures are named in a table."""


def metric_title(metric: str) -> str:
    """
    >>> metric_title("hit@20"), metric_title("ndcg@10")
    ('Hit@20', 'NDCG@10')
    """
    return metric.upper() if metric.startswith(("mrr", "ndcg", "map")) else metric.capitalize()
