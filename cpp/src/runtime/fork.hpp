#pragma once

namespace bestlin {

// libgomp's threads do not survive a fork, and a parallel region in the child would wait for them for ever.
bool threads_may_be_lost();

}  // namespace bestlin
