"""From a request to stored results: planning jobs and running them."""
