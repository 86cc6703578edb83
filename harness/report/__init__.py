"""Results as text, Markdown and a site. Presentation only."""
