"""The archive for reviewers: what goes into it, and how it is kept anonymous."""
