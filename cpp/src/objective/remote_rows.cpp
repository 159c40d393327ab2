#include "objective/remote_rows.hpp"

#include "linalg/decompositions.hpp"
#include "objective/predictors.hpp"

namespace bestlin {
namespace {

enum class Question { shifts, moments, gradients, rss, grams, gather, group_grams, factor };

std::vector<Mat> respond(RowSums& rows, Question kind, Reader& reader) {
  switch (kind) {
    case Question::moments: {
      std::vector<Mat> parts;
      for (Moments& moments : rows.moments(reader.read<Indices>())) {
        parts.push_back(std::move(moments.by_column));
        parts.insert(parts.end(), {moments.target_sums, moments.target_squares,
                                   Eigen::Vector2d(moments.weight, moments.rows)});
      }
      return parts;
    }
    case Question::gradients: {
      const auto probes = reader.read<std::vector<Probe>>();
      return {rows.gradients(probes, reader.read<bool>())};
    }
    case Question::rss:
      return {rows.rss(reader.read<std::vector<Probe>>())};
    case Question::grams:
      return rows.grams(reader.read<std::vector<GramRequest>>());
    case Question::gather: {
      std::vector<Mat> parts;
      for (Gathered& some : rows.gather(reader.read<std::vector<GatherRequest>>())) {
        parts.push_back(std::move(some.x));
        parts.insert(parts.end(), {some.outcomes.y, some.outcomes.weights, some.outcomes.offset});
      }
      return parts;
    }
    case Question::group_grams: {
      const auto row_set = reader.read<Index>();
      return {rows.group_grams(row_set, reader.read<Groups>())};
    }
    default:
      return {rows.factor(reader.read<FactorRequest>())};
  }
}

Mat merged(Question kind, const Mat& first, const Mat& second) {
  if (kind == Question::factor) return merge_factors(first, second);
  if (kind != Question::gather) return first + second;
  if (first.rows() == 0 || second.rows() == 0) return first.rows() == 0 ? second : first;
  Mat stacked(first.rows() + second.rows(), first.cols());
  stacked.topRows(first.rows()) = first;
  stacked.bottomRows(second.rows()) = second;
  return stacked;
}

}  // namespace

// Every chunk subtracts the same shifts, so their sums add without cancellation however large the means.
RemoteRows::RemoteRows(Transport transport, Index rows, Index features, Index targets, bool shifted)
    : transport_(std::move(transport)), rows_(rows) {
  shifts_ = {Vec::Zero(features), Vec::Zero(targets)};
  const Message first = transport_(Writer()(Question::shifts).message, true);
  if (!first.empty()) {
    Reader reader(first);
    const auto proposal = reader.read<Shifts>();
    if (shifted) shifts_ = proposal;
    precision_ = std::make_shared<const Vec>(reader.read<Vec>());
  }
  base_shifts_ = shifts_;
}

template <class... Arguments>
std::vector<Mat> RemoteRows::ask(const Arguments&... arguments) {
  Writer question;
  const auto write = [&](Question kind, const auto&... rest) {
    question(kind, base_shifts_, linearization_, rest...);
  };
  write(arguments...);
  const Message reply = transport_(question.message, false);
  count_pass();  // Even a few columns cost a read of every chunk.
  Reader reader(reply);
  reader.read<Question>();
  return reader.read<std::vector<Mat>>();
}

std::vector<Moments> RemoteRows::moments(const Indices& row_sets) {
  std::vector<Mat> parts = ask(Question::moments, row_sets);
  std::vector<Moments> moments;
  for (auto part = parts.begin(); part != parts.end(); part += 4)
    moments.push_back({std::move(part[0]), part[1], part[2], part[3](0), part[3](1)});
  return moments;
}

Mat RemoteRows::gradients(const std::vector<Probe>& probes, bool precise) {
  return std::move(ask(Question::gradients, with_parameters(*this, probes), precise)[0]);
}

Vec RemoteRows::rss(const std::vector<Probe>& probes) {
  return ask(Question::rss, with_parameters(*this, probes))[0];
}

std::vector<Mat> RemoteRows::grams(const std::vector<GramRequest>& requests) {
  return ask(Question::grams, requests);
}

std::vector<Gathered> RemoteRows::gather(const std::vector<GatherRequest>& requests) {
  std::vector<Mat> parts = ask(Question::gather, requests);
  std::vector<Gathered> all;
  for (auto part = parts.begin(); part != parts.end(); part += 4)
    all.push_back({std::move(part[0]), {part[1], part[2], part[3], {}, {}}});
  return all;
}

Vec RemoteRows::group_grams(Index row_set, const Groups& groups) {
  return ask(Question::group_grams, row_set, groups)[0];
}

Mat RemoteRows::factor(const FactorRequest& request) { return std::move(ask(Question::factor, request)[0]); }

std::unique_ptr<RowSums> RemoteRows::shifted(Shifts shifts) const {
  auto copy = std::make_unique<RemoteRows>(*this);
  copy->base_shifts_ = copy->shifts_ = std::move(shifts);
  return copy;
}

std::unique_ptr<RowSums> RemoteRows::linearized(const Linearization& at) {
  auto linear = std::make_unique<RemoteRows>(*this);
  linear->linearization_ = at;
  linear->linearization_.probes = with_parameters(*this, at.probes);
  linear->shifts_.y = at.offsets();
  return linear;
}

Message answer(LocalRows& chunk, Span question) {
  Reader reader(question);
  const auto kind = reader.read<Question>();
  if (kind == Question::shifts) {
    Shifts shifts = chunk.propose_shifts();
    return shifts.x.size() > 0 ? Writer()(shifts, chunk.column_precision()).message : Message();
  }
  chunk.set_shifts(reader.read<Shifts>());
  const auto at = reader.read<Linearization>();
  const std::unique_ptr<RowSums> linear = at.probes.empty() ? nullptr : chunk.linearized(at);
  return Writer()(kind, respond(linear ? *linear : chunk, kind, reader)).message;
}

Message merge_answers(Span first, Span second) {
  Question kind{};
  std::vector<Mat> sums;
  std::vector<Mat> more;
  Reader{first}(kind, sums);
  Reader{second}(kind, more);
  for (Index i = 0; i < count(sums); ++i) {
    sums[i] = merged(kind, sums[i], more.at(i));
  }
  return Writer()(kind, sums).message;
}

}  // namespace bestlin
