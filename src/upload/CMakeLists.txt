sonde_add_library(upload
  SOURCES
    http_client.c http_client.h
    interval_order.c interval_order.h
    labels.c labels.h
    parca.c parca.h
    pyroscope.c pyroscope.h
    request.h
    spool.c spool.h
    uploader.c uploader.h
  DEPENDS base profile_file export)
