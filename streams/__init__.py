"""The write path: the steps, the commit, and the Kafka worker that feeds it."""
