#pragma once

// The library is compiled with hidden visibility, so that its Eigen never meets the caller's.
#if defined(BESTLIN_EMBEDDED)
#define BESTLIN_API
#elif defined(_WIN32) && defined(BESTLIN_BUILDING)
#define BESTLIN_API __declspec(dllexport)
#elif defined(_WIN32)
#define BESTLIN_API __declspec(dllimport)
#else
#define BESTLIN_API __attribute__((visibility("default")))
#endif
