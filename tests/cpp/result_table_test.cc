#include "ingest/result_table.h"

#include <sys/resource.h>

#include <csignal>
#include <numeric>

#include "ingest/id_list.h"
#include "ingest/tables/scan.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

using testing::ElementsAre;

absl::Status WriteTable(const Path& path, const ResultLayout& layout,
                        const std::vector<std::string>& ids, const std::vector<int32_t>& labels,
                        const std::vector<float>& values, bool replace = false) {
  KHOP_ASSIGN_OR_RETURN(const auto table, ResultTable::Create(path, layout, replace));
  KHOP_RETURN_IF_ERROR(table->Append(ids, labels, values));
  return table->Publish();
}

std::vector<float> ReadColumn(const Path& path, size_t column) {
  std::vector<float> values;
  Convert convert = [&](const Block& block) -> absl::StatusOr<Commit> {
    KHOP_ASSIGN_OR_RETURN(Cells cells, block.Read(column));
    KHOP_RETURN_IF_ERROR(cells.ToReals(""));
    return [&values, reals = std::move(cells.reals)] {
      values.insert(values.end(), reals.begin(), reals.end());
      return absl::OkStatus();
    };
  };
  EXPECT_EQ(ScanTable({&path, 1}, {}, {}, [&](const TableInfo&) { return convert; }),
            absl::OkStatus());
  return values;
}

TEST(ResultTable, CsvQuotesTextAndDefusesFormulasButNoNumbers) {
  const ScratchFolder folder = NewFolder();
  const Path path = folder.path() / "new" / "a.csv";
  ASSERT_OK(WriteTable(path, {false, {"-1", "@a"}, {"+p"}},
                       {"=1+1", "-0.5", "'x", "a,\"b\"\n", "-1-1", "\tz"}, {0, 1, 0, 0, 0, 0},
                       {0.1F, -2, 1e-45F, -NAN, 16777216, -INFINITY}));
  EXPECT_EQ(Must(ReadFile(path, 1000)),
            "id,label,'+p\n"
            "'=1+1,-1,0.1\n"
            "-0.5,'@a,-2\n"
            "''x,-1,1e-45\n"
            "\"a,\"\"b\"\"\n\",-1,nan\n"
            "'-1-1,-1,16777216\n"
            "\"'\tz\",-1,-inf\n");
}

TEST(ResultTable, EveryFormatReadsBackOverSeveralBlocks) {
  const ScratchFolder folder = NewFolder();
  std::vector<std::string> ids;
  std::vector<int32_t> labels;
  std::vector<float> values;
  std::vector<float> last;
  for (int row = 0; row < 800'000; ++row) {
    ids.push_back(absl::StrCat(row - 5));
    labels.push_back(row % 2);
    last.push_back(static_cast<float>(row) / 7);
    values.insert(values.end(), {1, last.back()});
  }
  for (const char* name : {"a.csv", "a.csv.gz", "a.parquet"}) {
    const Path path = folder.path() / name;
    ASSERT_OK(WriteTable(path, {true, {"-3", "8"}, {"a", "b"}}, ids, labels, values));
    EXPECT_TRUE(Must(ReadIdList(path, true)) == ids) << name;
    EXPECT_EQ(ReadColumn(path, 1).back(), 8) << name;
    EXPECT_TRUE(ReadColumn(path, 3) == last) << name;
  }
}

TEST(ResultTable, AppearsOnlyWhenPublishedAndReplacesOnlyWhenAsked) {
  const ScratchFolder folder = NewFolder();
  const Path path = folder.path() / "a.parquet";
  EXPECT_THAT(ResultTable::CheckPath("a.txt", true), FailsWith(".csv, .csv.gz or .parquet"));
  EXPECT_THAT(WriteTable(path, {.value_names = {"id"}}, {}, {}, {}), FailsWith("two columns"));
  EXPECT_THAT(WriteTable(path, {.classes = {"a"}}, {"x"}, {1}, {}), FailsWith("no class number 1"));
  EXPECT_THAT(Must(ListFolder(folder.path())), ElementsAre());
  const auto late = Must(ResultTable::Create(path, {}, false));
  ASSERT_OK(WriteTable(path, {}, {"x"}, {}, {}));
  EXPECT_THAT(late->Publish(), FailsWith("--force"));
  ASSERT_OK(WriteTable(path, {}, {"007"}, {}, {}, true));
  EXPECT_THAT(Must(ReadIdList(path, false)), ElementsAre("007"));
}

TEST(ResultTable, AFailedWriteNamesTheFileAndLeavesNothing) {
  const ScratchFolder folder = NewFolder();
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::vector<float> values(10'000);
  std::iota(values.begin(), values.end(), 0);
  for (const std::string name : {"a.csv", "a.csv.gz", "a.parquet"}) {
    const rlimit small{1000, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    const absl::Status status =
        WriteTable(folder.path() / name, {.value_names = {"p"}},
                   std::vector<std::string>(values.size(), "x"), {}, values);
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_THAT(status, FailsWith(name + ": File too large"));
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(Must(ListFolder(folder.path())), ElementsAre());
}

absl::StatusOr<std::vector<std::string>> IdsIn(std::string_view content, bool integer_ids) {
  const ScratchFolder folder = NewFolder();
  KHOP_RETURN_IF_ERROR(WriteFile(folder.path() / "ids.csv", content));
  return ReadIdList(folder.path() / "ids.csv", integer_ids, "paper");
}

TEST(IdList, ReadsAColumnWithOrWithoutAHeader) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view content :
       {"7\n-2\n7"sv, "\xEF\xBB\xBFid\r\n7.0\r\n\"-2\"\r\n007\r\n"sv, "wanted\n7\n-2\n\n7\n"sv,
        "year;Paper ID\n1;7\n2;-2\n3;7\n"sv, ",wanted\n0,7\n1,-2\n2,7\n"sv,
        "\xFF\xFE\x37\0\n\0-\0\x32\0\n\0\x37\0"sv}) {
    EXPECT_THAT(Must(IdsIn(content, true)), ElementsAre("7", "-2", "7")) << content;
  }
  for (const std::string_view content : {"New York\nSan Jose\n", "id\nNew York\nSan Jose\n",
                                         "state,node\nNY,New York\nCA,San Jose\n"}) {
    EXPECT_THAT(Must(IdsIn(content, false)), ElementsAre("New York", "San Jose")) << content;
  }
  EXPECT_THAT(Must(IdsIn("x\n007\n7.0\n", false)), ElementsAre("x", "007", "7.0"));
  EXPECT_THAT(Must(IdsIn("x", false)), ElementsAre("x"));
}

TEST(IdList, RefusesWhatIsEmptyOrAmbiguous) {
  EXPECT_THAT(IdsIn("", false).status(), FailsWith("is empty"));
  EXPECT_THAT(IdsIn("id\n", true).status(), FailsWith("holds no ids"));
  EXPECT_THAT(IdsIn("id,x\n1,2\n,3\n", true).status(),
              FailsWith("line 3, column 1 ('id'): the id is empty"));
  EXPECT_THAT(IdsIn("id\na\n\"\"\nb\n", false).status(), FailsWith("the id is empty"));
  EXPECT_THAT(IdsIn("1\nx\n", true).status(), FailsWith("'x' is not a 64-bit integer"));
  EXPECT_THAT(IdsIn("1,2\n3,4\n", true).status(), FailsWith("should have one column"));
  EXPECT_THAT(IdsIn("id,node\n1,2\n", true).status(), FailsWith("could both be the id; save"));
  EXPECT_THAT(IdsIn("a\nnode\n7\n", false).status(), FailsWith("ids or a title"));
  EXPECT_THAT(IdsIn("caf\xE9\n", false).status(), FailsWith("not UTF-8 text; save"));
}

}  // namespace
}  // namespace khop
