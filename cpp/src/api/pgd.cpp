#include "api/entry.hpp"

namespace bestlin {

Trace pgd(const Data& data, const Constraint& constraint, const PgdOptions& options) {
  const Session session(options.threads, options.poll);
  LocalRows rows = open_rows(data, options, false);
  return pgd_rows(rows, constraint, options);
}

}  // namespace bestlin
