"""What an update did."""

from dataclasses import dataclass

from recbole_stchgat.data.summary import counted


@dataclass(frozen=True)
class UpdateReport:
    """
    Attributes:
        clicks: those that were new to the model.
        repeated_clicks: those that were left out, as it had them already or they were older.
        since: the time of the model's latest click before the update, in UTC.
        new_items: the items that joined the network.
        learned: whether the network was replaced.
        metric: the figure by which validation chose.
        before, after: that figure with the old and the new network, as the mean of frozen and live.
            They are None if there were too few sessions to validate on.
    """

    clicks: int
    repeated_clicks: int
    since: str | None = None
    new_items: int = 0
    learned: bool = False
    metric: str | None = None
    before: float | None = None
    after: float | None = None

    def __str__(self) -> str:
        lines = [f"Counted {counted(self.clicks, 'new click')}."]
        if self.repeated_clicks:
            end = f", whose clicks went up to {self.since}" * bool(self.since)
            lines.append(
                f"Left out {self.repeated_clicks:,} that are no newer than the model{end}."
            )
        if self.before is None or self.after is None:
            return "\n".join([*lines, "There are too few new sessions to train on."])
        lines.append(
            f"Validation {self.metric}: {100 * self.before:.2f}% with the old network, and "
            f"{100 * self.after:.2f}% with the new one."
        )
        if self.learned:
            return "\n".join(
                [*lines, f"The new one is used. It has {counted(self.new_items, 'new item')}."]
            )
        why = "So" if self.after < self.before else "But without the ranker it is far worse, so"
        return "\n".join([*lines, f"{why} the old one stays."])
