"""The web console: `pages` show the site folder, `work` runs in the background, and `guard` admits the browser."""
