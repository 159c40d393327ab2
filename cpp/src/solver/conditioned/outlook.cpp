#include "solver/conditioned/outlook.hpp"

#include "linalg/products.hpp"
#include "solver/subset/refit.hpp"

namespace bestlin {
namespace {

// The square of the total's error is added to the loss. It is 0 for any allowed point, and with this weight
// it nearly holds the total, while the Gram matrix loses only three digits.
constexpr double kStiffness = 1e3;

Cholesky full_factor(const Mat& matrix) {
  return definite_factor(matrix, Vec::Zero(matrix.rows()), Pool::kProximal);
}

}  // namespace

Outlook::Outlook(const Pool& pool, const Choice& choice)
    : pool_(pool),
      choice_(choice),
      place_(pool.units.count(), -1),
      starts_{0},
      is_needed_(choice.units.size()) {
  for (Index i = 0; i < count(choice.units); ++i) {
    place_[choice.units[i]] = i;
    starts_.push_back(starts_.back() + pool.units.size(choice.units[i]));
  }
  for (const Index member : choice.units) {
    for (const Index divisor : pool.needs[member]) is_needed_[place_[divisor]] = true;
  }
  const Indices& members = choice.coordinates;
  Mat cross = pick_columns(pool.quadratic.gram, members);
  for (Index i = 0; i < count(members); ++i) cross(members[i], i) += pool.extra[members[i]];
  descent_ = pool.quadratic.correlation - times(cross, choice.beta) - choice.multiplier * pool.normal;
  variance_ = pool.quadratic.gram.diagonal() + pool.extra;
  if (pool.side.total && !members.empty()) {
    const Vec normal = pick_rows(pool.normal, members);
    stiffness_ = kStiffness / normal.cwiseAbs2().maxCoeff();
    add_times(pool.normal, stiffness_ * normal.transpose(), cross);
    variance_ += stiffness_ * pool.normal.cwiseAbs2();
  }
  const Mat inverse = full_factor(pick_rows(cross, members)).inverse_transposed();
  projections_ = times(inverse, cross.transpose());
  variance_ = (variance_ - projections_.colwise().squaredNorm().transpose()).cwiseMax(0.0);
  variance_.array() += Pool::kProximal;
  whiten_members(inverse, pick_rows(descent_, members) - Pool::kProximal * choice.beta);
}

// `forces` are the multipliers of the members' bounds, which a member takes with it when it leaves.
void Outlook::whiten_members(const Mat& inverse, const Vec& forces) {
  Mat directions = inverse;
  fitted_ = choice_.beta;
  costs_.resize(count(choice_.units));
  for (Index i = 0; i < costs_.size(); ++i) {
    const Index size = starts_[i + 1] - starts_[i];
    auto own = directions.middleCols(starts_[i], size);
    auto fitted = fitted_.segment(starts_[i], size);
    const double released = forces.segment(starts_[i], size).dot(fitted);
    is_blurred_ |=
        (own.colwise().squaredNorm().transpose().array() * (fitted.array() != 0).cast<double>()).maxCoeff() *
            pool_.quadratic.rounding.gram >
        kIllConditioned * Rounding::kGram;
    if (size == 1) {
      fitted /= own.norm();
      own.normalize();
    } else {
      const Cholesky factor = full_factor(gram_of(own));
      fitted = factor.forward(fitted);
      own = factor.forward(own.transpose()).transpose();
    }
    costs_[i] = fitted.squaredNorm() + 2 * released;
  }
  along_ = transposed_times(directions, projections_);
}

bool Outlook::lacks_divisors(Index unit) const {
  const Indices& needs = pool_.needs[unit];
  return std::any_of(needs.begin(), needs.end(),
                     [&](Index divisor) { return divisor < 0 || !is_member(divisor); });
}

double Outlook::gain_after(Index leaving, Index entering) const {
  if (pool_.units.size(entering) > 1) return block_gain_after(leaving, entering);
  const Index j = pool_.units.members[pool_.units.starts[entering]];
  double descent = descent_[j];
  double variance = variance_[j];
  for (Index c = leaving < 0 ? 0 : starts_[leaving]; c < starts_[leaving + 1]; ++c) {
    descent += along_(c, j) * fitted_[c];
    variance += along_(c, j) * along_(c, j);
  }
  const double step = std::clamp(descent / variance, pool_.lower[j], pool_.upper[j]);
  return step * (2 * descent - variance * step);
}

// It leaves the newcomer's bounds out, which can only lower the bound.
double Outlook::block_gain_after(Index leaving, Index entering) const {
  const Indices own = pool_.units.of(entering);
  const Vec normal = pick_rows(pool_.normal, own);
  Mat variance = pick_block(pool_.quadratic.gram, own, own) + stiffness_ * normal * normal.transpose() -
                 gram_of(pick_columns(projections_, own));
  variance.diagonal() += pick_rows(pool_.extra, own);
  Vec descent = pick_rows(descent_, own);
  if (leaving >= 0) {
    const Indices rows = sequence(starts_[leaving], starts_[leaving + 1]);
    const Mat along = pick_block(along_, rows, own);
    variance += gram_of(along);
    descent += transposed_times(along, pick_rows(fitted_, rows));
  }
  return full_factor(variance).forward(descent).squaredNorm();
}

std::vector<Move> Outlook::additions(double bar) const {
  std::vector<Move> moves;
  for (Index unit = 0; unit < count(place_); ++unit) {
    if (is_member(unit) || lacks_divisors(unit) || !pool_.has_room(choice_.units, unit)) continue;
    if (const double change = -gain(unit); change < bar) moves.push_back({-1, unit, change});
  }
  return moves;
}

std::vector<Move> Outlook::exchanges(double bar) const {
  std::vector<Move> moves;
  const Indices free = where(costs_.size(), [&](Index i) { return !is_needed(i); });
  for (const Index i : free) {
    if (costs_[i] < bar) moves.push_back({i, -1, costs_[i]});
  }
  for (Index unit = 0; unit < count(place_); ++unit) {
    if (is_member(unit) || lacks_divisors(unit)) continue;
    const Indices& needs = pool_.needs[unit];
    const bool has_room = pool_.has_room(choice_.units, unit);
    for (const Index i : free) {
      if (!has_room && pool_.labels[choice_.units[i]] != pool_.labels[unit]) continue;
      const double change = costs_[i] - gain_after(i, unit);
      if (change < bar && !holds(needs, choice_.units[i])) moves.push_back({i, unit, change});
    }
  }
  return moves;
}

}  // namespace bestlin
