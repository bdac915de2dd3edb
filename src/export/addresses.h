/*
 * The synthetic addresses for formats that need addresses. A profile stores no load addresses of
 * ELF images, and the kernel's real addresses would reveal its randomized layout.
 */
#pragma once

#include "profile/profile.h"

/* Each ELF image gets a range of this size, above any real user-space address. */
constexpr uint64_t EXPORT_IMAGE_SIZE = BIT(36);
constexpr uint64_t EXPORT_BASE_ADDRESS = BIT(57);

/* Each kernel function gets a range of this size, below any real kernel address. */
constexpr uint64_t EXPORT_KERNEL_FUNCTION_SIZE = BIT(20);
constexpr uint64_t EXPORT_KERNEL_BASE_ADDRESS = BIT(63);

/* Returns whether the value of `address` is one at which a 64-bit kernel may have code or data. */
bool export_is_kernel_address(uint64_t address);

/* Returns the start of the range of an ELF `image`, or 0 for another kind. */
uint64_t export_get_image_base(const struct profile *profile, uint32_t image);

/* Returns the start of the range of the kernel function `function_id`. */
uint64_t export_get_kernel_function_base(uint32_t function_id);

/* Returns the address of `location_id`. It is never a run-time kernel address. */
uint64_t export_get_address(const struct profile *profile, uint32_t location_id);
