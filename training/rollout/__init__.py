"""Playing games to gather the learners' decisions."""
