"""What is reported beside the labels: stability, confidence, boundaries and replication across samples."""
