"""From stored results to tables, figures and a page. Nothing here needs torch."""
