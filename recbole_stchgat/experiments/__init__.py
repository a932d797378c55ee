"""Many runs and one answer: comparing, ablating and tuning."""
