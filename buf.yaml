version: v2
modules:
  - path: proto
    excludes:
      - proto/tracerd/internal
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The name tracerd.v1.Tracer is part of every call that clients make.
    - SERVICE_SUFFIX
