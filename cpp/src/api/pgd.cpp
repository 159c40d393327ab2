#include "api/call.hpp"
#include "api/entry.hpp"

namespace bestlin {

Trace pgd(const Dataset& data, const Constraint& constraint, const PgdOptions& options) {
  const Call call(data, options, false);
  Options terms;
  static_cast<CommonOptions&>(terms) = options;
  return pgd_rows(call.rows(), CategoryCounter(data, terms)(constraint), options);
}

}  // namespace bestlin
