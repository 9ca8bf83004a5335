"""The engines that race.py times beside inkwash. Each job runs in a process of its own."""
