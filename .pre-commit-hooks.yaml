- id: nbstore-check
  name: check spelling
  description: Reports probable typos in prose. Given --fix, it mends the clear ones.
  entry: nbstore check --english
  language: python
  types: [text]
  # The files that `nbstore check` reads in a folder: prose, but no list of packages.
  files: '(?i)^(?!(.*/)?([^/]*(requirements|constraints)[^/]*|requirements/[^/]*|cmake[^/]*|robots)\.txt$).*\.(md|markdown|mdx|rst|txt|adoc)$'
  # One process: most of a check's time is its start.
  require_serial: true
