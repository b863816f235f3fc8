"""What can go wrong with the cluster itself."""

from dtsxpy.errors import ResourceError


class ClusterError(ResourceError):
    """The work was not done, through no fault of the package. So it fails the run, whatever the error limits."""


class Lost(Exception):
    """The worker has gone, or can no longer be reached."""


class Unanswered(Lost):
    """The worker is there, and Dask starts nothing on it: its threads are taken, or it is paused for lack of memory."""
