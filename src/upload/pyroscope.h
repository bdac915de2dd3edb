/* The upload protocol of Pyroscope's /ingest endpoint. */
#pragma once

#include "upload/request.h"

build_request_fn pyroscope_build_request;
