"""What is said of clusters, however they were made: verdicts, replication, stability and confidence."""
