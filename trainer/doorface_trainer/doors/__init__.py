"""The site's end of the link to each door, and the jobs that use it."""
