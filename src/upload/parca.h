/* The upload protocol of Parca's /writeraw endpoint. */
#pragma once

#include "upload/request.h"

build_request_fn parca_build_request;
