"""From a signal to the probabilities of its verdicts."""
