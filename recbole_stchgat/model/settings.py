from recbole_stchgat.settings.models import Recipe

__all__ = ["Recipe"]
