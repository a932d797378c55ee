from recbole_stchgat.models.base import Encoding, NextClickModel

__all__ = ["Encoding", "NextClickModel"]
