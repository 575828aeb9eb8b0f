#include "ingest/columns/label_kinds.h"

#include <algorithm>
#include <format>
#include <numeric>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace khop {
namespace {

class LabelEncoder {
 public:
  LabelEncoder(LabelColumns columns, const VertexSource& source, const RowChoice& choice,
               InputVertices& vertices)
      : columns_(std::move(columns)),
        told_(source.label_kind),
        keeps_numbers_(source.keep_class_numbers),
        choice_(choice),
        vertices_(vertices) {}

  absl::Status Run() && {
    DropWordsForMissing();
    if (std::ranges::all_of(columns_.labels, &Label::is_missing)) return absl::OkStatus();
    if (!told_ && columns_.has_lists && columns_.has_bare_texts) {
      return Fail(
          "some labels are in brackets and some are not; pass --label-kind class or several");
    }
    if (!told_ || told_ == LabelKind::kClass) FoldOneHotRows();
    const size_t width = CommonWidth();
    const bool numeric = columns_.names.size() == 0;
    const bool are_indicators =
        numeric && width > 1 && !AnyNumber([](double x) { return x != 0 && x != 1; });
    KHOP_ASSIGN_OR_RETURN(const LabelKind kind, told_ ? absl::StatusOr<LabelKind>(*told_)
                                                      : GuessKind(width, are_indicators));
    if (kind == LabelKind::kReal && (!numeric || width == 0)) {
      return Fail("real targets must be numbers, and as many in every row");
    }
    if (kind == LabelKind::kReal || (kind == LabelKind::kSeveral && are_indicators)) {
      if (kind == LabelKind::kSeveral) vertices_.classes = IndicatorNames(width);
      WriteVectors(width);
      return absl::OkStatus();
    }
    if (kind == LabelKind::kClass && width != 1)
      return Fail("a row has several labels; pass --label-kind several");
    const bool keeps_numbers = keeps_numbers_ && numeric;
    if (keeps_numbers) KHOP_RETURN_IF_ERROR(AcceptClassNumbers());
    KHOP_RETURN_IF_ERROR(NameNumbers());
    if (columns_.names.size() == 0) return absl::OkStatus();
    if (!told_) KHOP_RETURN_IF_ERROR(CheckClassesLookRight());
    if (keeps_numbers) NameAbsentClasses();
    const std::vector<int32_t> ranks = columns_.names.Ranks();
    vertices_.classes.resize(ranks.size());
    for (size_t name = 0; name < ranks.size(); ++name)
      vertices_.classes[ranks[name]] = columns_.names.all()[name];
    if (kind == LabelKind::kSeveral) return WriteSets(ranks);
    WriteClasses(ranks);
    return absl::OkStatus();
  }

 private:
  template <typename... Parts>
  absl::Status Fail(const Parts&... parts) const {
    return Invalid(columns_.where, ": ", parts...);
  }

  bool AnyNumber(const auto& test) const {
    return std::ranges::any_of(
        columns_.labels, [&](Label label) { return label.is_number() && test(label.number); });
  }

  // Empty for a vertex that is unlabelled, as opposed to one whose list is empty.
  std::optional<std::span<const Label>> LabelsOf(size_t vertex) const {
    if (!choice_.Has(vertex)) return std::nullopt;
    const std::span<const Label> row = columns_.Of(choice_[vertex]);
    if (!row.empty() && std::ranges::all_of(row, &Label::is_missing)) return std::nullopt;
    return row;
  }

  // Among numbers, "NA" and its like can only mean that there is no label.
  void DropWordsForMissing() {
    if (!std::ranges::all_of(columns_.names.all(), MeansMissing) ||
        !std::ranges::any_of(columns_.labels, &Label::is_number))
      return;
    for (Label& label : columns_.labels) label.name = Label::kNoName;
    columns_.names = {};
  }

  // If every row is zeros and a single 1, that 1 names its class.
  void FoldOneHotRows() {
    const size_t width = CommonWidth();
    if (width < 2 || columns_.labels.size() != width * columns_.ends.size()) return;
    Array<Label> folded;
    for (size_t row = 0; row < columns_.ends.size(); ++row) {
      const std::span<const Label> labels = columns_.Of(row);
      const auto one = std::ranges::find_if(labels, [](Label label) { return label.number == 1; });
      const size_t zeros =
          std::ranges::count_if(labels, [](Label label) { return label.number == 0; });
      if (one == labels.end() || zeros + 1 != width) return;
      folded.push_back({.name = static_cast<int32_t>(one - labels.begin())});
    }
    for (const std::string& name : IndicatorNames(width)) columns_.names.Add(name);
    columns_.labels = std::move(folded);
    std::iota(columns_.ends.begin(), columns_.ends.end(), 1);
  }

  // Of the labelled rows, or 0 if they differ. An empty list among single labels is none.
  size_t CommonWidth() const {
    size_t least = SIZE_MAX;
    size_t most = 0;
    for (size_t row = 0; row < columns_.ends.size(); ++row) {
      const std::span<const Label> labels = columns_.Of(row);
      if (labels.size() == 1 && labels[0].is_missing()) continue;
      least = std::min(least, labels.size());
      most = std::max(most, labels.size());
    }
    return least == most || most == 1 ? most : 0;
  }

  absl::StatusOr<LabelKind> GuessKind(size_t width, bool are_indicators) const {
    const bool numeric = columns_.names.size() == 0;
    if (AnyNumber([](double x) { return x != std::trunc(x); })) {
      if (numeric) return LabelKind::kReal;
      return Fail(Quoted(columns_.names.all()[0]),
                  " stands among real numbers; correct it, name it with --unlabelled, or pass "
                  "--label-kind class");
    }
    if (width == 1) return LabelKind::kClass;
    if (width == 0 || are_indicators || (!numeric && columns_.has_lists))
      return LabelKind::kSeveral;
    return Fail(
        "these could be several classes or several targets; pass --label-kind several or real");
  }

  // Turns -1 into no label, and refuses what cannot be a class's own number.
  absl::Status AcceptClassNumbers() {
    for (Label& label : columns_.labels) {
      if (label.number == -1) label.number = NAN;
      const double number = label.number;
      if (!label.is_number() || (number >= 0 && number < LabelColumns::kMaxClasses)) continue;
      return Fail(std::format("{}", number), " is not a class number from 0 to ",
                  LabelColumns::kMaxClasses - 1,
                  "; name it with --unlabelled, or pass --label-kind real");
    }
    return absl::OkStatus();
  }

  // With all numbers up to the highest among the names, each is its own rank.
  void NameAbsentClasses() {
    int32_t highest = 0;
    for (const Label label : columns_.labels) {
      if (label.is_number()) highest = std::max(highest, static_cast<int32_t>(label.number));
    }
    for (int32_t number = 0; number < highest; ++number) columns_.names.Add(absl::StrCat(number));
  }

  absl::Status NameNumbers() {
    absl::flat_hash_map<double, int32_t> codes;
    for (Label& label : columns_.labels) {
      if (!label.is_number()) continue;
      const double number = label.number + 0.0;
      const auto [entry, is_new] = codes.try_emplace(number);
      const std::optional<int64_t> whole = is_new ? WholeNumber(number, 53) : std::nullopt;
      if (is_new)
        entry->second =
            columns_.names.Add(whole ? absl::StrCat(*whole) : std::format("{}", number));
      if (codes.size() > LabelColumns::kMaxClasses) return columns_.TooManyClasses();
      label.name = entry->second;
    }
    numbered_classes_ = codes.size();
    return absl::OkStatus();
  }

  absl::Status CheckClassesLookRight() const {
    constexpr size_t kManyClasses = 200;
    constexpr std::string_view kElse = ", or --label-kind class";
    const Names& names = columns_.names;
    if (names.Has("-1") && names.Has("0"))
      return Fail("-1 could be a class or mean none; pass --unlabelled=-1", kElse);
    if (numbered_classes_ > 1 && names.size() == numbered_classes_ + 1) {
      return Fail(Quoted(names.all()[0]),
                  " is the only name among numbers; correct it, name it with --unlabelled", kElse);
    }
    absl::flat_hash_map<std::string, std::string_view> spellings;
    for (const std::string& name : names.all()) {
      const auto [first, is_new] =
          spellings.emplace(absl::AsciiStrToLower(absl::StripSuffix(name, ".")), name);
      if (!is_new)
        return Fail(Quoted(first->second), " and ", Quoted(name),
                    " could be one class; spell them alike", kElse);
      if (MeansMissing(name))
        return Fail(Quoted(name), " could be a class or mean none; name it with --unlabelled",
                    kElse);
      if (columns_.has_lists) continue;
      const size_t mark = name.find_first_of("|;,");
      if (mark == std::string::npos || !names.Has(name.substr(0, mark))) continue;
      return Fail(Quoted(name), " could be one class or several; pass --list-separator '",
                  name.substr(mark, 1), "'", kElse);
    }
    const size_t labelled = std::ranges::count_if(columns_.labels, &Label::is_name);
    // Amounts repeat too if they have been rounded.
    const auto is_round = [](std::string_view name) { return name.ends_with('0'); };
    const bool repeat_by_nature =
        numbered_classes_ * 4 < labelled && !std::ranges::all_of(names.all(), is_round);
    if (numbered_classes_ < kManyClasses || repeat_by_nature) return absl::OkStatus();
    return Fail(numbered_classes_,
                " different integers could be classes or amounts; pass --label-kind real", kElse);
  }

  Words IndicatorNames(size_t width) const {
    Words names = columns_.column_names;
    if (std::set(names.begin(), names.end()).size() == width) return names;
    names.clear();
    for (size_t i = 0; i < width; ++i) names.push_back(absl::StrCat(i));
    return names;
  }

  void WriteClasses(const std::vector<int32_t>& ranks) {
    for (size_t vertex = 0; vertex < choice_.size(); ++vertex) {
      const auto labels = LabelsOf(vertex);
      vertices_.labels.push_back(labels && !labels->empty() ? ranks[labels->front().name]
                                                            : kNoLabel);
    }
  }

  absl::Status WriteSets(const std::vector<int32_t>& ranks) {
    if (ranks.size() > kMaxIndicators)
      return Fail("with several labels each, the limit is ", kMaxIndicators, " classes");
    vertices_.targets.width = std::ssize(ranks);
    for (size_t vertex = 0; vertex < choice_.size(); ++vertex) {
      const auto labels = LabelsOf(vertex);
      float* const out = vertices_.targets.values.extend(ranks.size());
      std::fill_n(out, ranks.size(), labels ? 0 : NAN);
      if (!labels) continue;
      for (const Label label : *labels) {
        if (label.is_name()) out[ranks[label.name]] = 1;
      }
    }
    return absl::OkStatus();
  }

  void WriteVectors(size_t width) {
    vertices_.targets = {static_cast<int64_t>(width), Array<float>(choice_.size() * width, NAN)};
    for (size_t vertex = 0; vertex < choice_.size(); ++vertex) {
      if (const auto labels = LabelsOf(vertex)) {
        std::ranges::transform(*labels, &vertices_.targets.values[vertex * width],
                               [](Label label) { return label.number; });
      }
    }
  }

  LabelColumns columns_;
  std::optional<LabelKind> told_;
  bool keeps_numbers_;
  const RowChoice& choice_;
  InputVertices& vertices_;
  size_t numbered_classes_ = 0;
};

}  // namespace

absl::Status EncodeLabels(LabelColumns columns, const VertexSource& source, const RowChoice& choice,
                          InputVertices& vertices) {
  return LabelEncoder(std::move(columns), source, choice, vertices).Run();
}

}  // namespace khop
