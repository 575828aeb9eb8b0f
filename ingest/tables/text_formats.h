#pragma once

#include "ingest/tables/text_layout.h"

// What the first lines of some well-known text formats say.
namespace khop {

bool IsMatrixMarket(std::string_view first_comment);
absl::Status ReadMatrixMarketHead(std::string_view banner, std::string_view size_line,
                                  TextLayout& layout);

// These two leave the layout of any other file as it is.
void ReadKonectHead(std::string_view first_comment, TextLayout& layout);
void ReadGraphLearnTypes(TextLayout& layout);

}  // namespace khop
