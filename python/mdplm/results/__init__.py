"""What a fit returns: predictions, clusters, diagnostics, summaries and plots."""
